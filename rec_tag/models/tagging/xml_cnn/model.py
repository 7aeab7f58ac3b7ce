"""XML-CNN, after Liu et al. (2017)."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

from rec_tag import text
from rec_tag.contracts import Context, Split, Stage
from rec_tag.errors import OptionError
from rec_tag.lazy import keras, tf
from rec_tag.models.documents.base import Sizes
from rec_tag.models.tagging.base import DropoutOptions, TaggingNet, softmax_loss
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import Ranking


@register("xml_cnn", task="tagging")
class XmlCnn(DropoutOptions, TaggingNet):
    """Convolutions, max pooling in chunks of each text's length, and a bottleneck.

    References:
        Liu, Chang, Wu and Yang (2017), Deep Learning for Extreme Multi-label Text Classification.
        SIGIR.
    """

    widths: tuple[int, ...] = option((1, 2, 4), "the convolutions' widths", min_length=1)
    filters: int = option(128, "how many filters of each width", search=[64, 256], ge=1)
    chunks: int = option(2, "into how many parts a text is pooled", search=[1, 4], ge=1)
    bottleneck: int = option(
        256, "the size of the layer before the output; 0 for none", search=[128, 512], ge=0
    )
    objective: Literal["binary", "softmax"] = option(
        "binary", "the cross-entropy of a sigmoid per tag, or of one softmax over all tags"
    )
    sample_above: int = option(
        4000,
        "with more tags than this, a binary step scores and moves only the batch's tags, those "
        "mistaken for them and --negatives others, and weights are not averaged",
        ge=0,
    )
    negatives: int = option(1024, "how many random tags a sampled step scores", ge=1)
    max_tokens: int = 64

    def __post_init__(self) -> None:
        super().__post_init__()
        if min(self.widths) < 1:
            raise OptionError(f"--widths can't hold {min(self.widths)}. Each should be at least 1.")

    def build(self, sizes: Sizes) -> keras.Model:
        from rec_tag.models.tagging.xml_cnn.dynamic_pooling import DynamicMaxPooling
        from rec_tag.models.tagging.xml_cnn.sampled_output import SampledOutput

        tokens = sizes.tokens()
        vectors = self.with_dropout(sizes.embedding()(tokens))
        pooled = []
        for width in self.widths:
            features = keras.layers.Conv1D(self.filters, width, padding="same")(vectors)
            pooled.append(DynamicMaxPooling(self.chunks)(features, tokens > 0))
        # ReLU commutes with the maximum, and has less to do after it.
        hidden = keras.layers.Flatten()(keras.ops.relu(keras.ops.concatenate(pooled, axis=2)))
        hidden = keras.layers.Dropout(self.dropout)(hidden)
        if self.bottleneck:
            # Its inputs are all positive, so Adam's first steps would silence ReLUs for good.
            hidden = keras.layers.Dense(self.bottleneck, "elu")(hidden)
        encoder = keras.Model(tokens, hidden, name="encoder")
        output = sizes.output()
        if self.samples(sizes.labels):
            output = SampledOutput(sizes.labels, self.negatives, sizes.prior, name="logits")
        return keras.Model(tokens, output(encoder(tokens)), name="xml_cnn")

    def samples(self, tags: int) -> bool:
        return self.objective == "binary" and tags > self.sample_above

    def stage(self, context: Context, split: Split[Corpus], features: text.Featurizer) -> Stage:
        stage = super().stage(context, split, features)
        if self.samples(len(split.train.names)):
            return replace(stage, optimizer=self.lazy_optimizer, averaged_steps=0)
        return stage

    def lazy_optimizer(self) -> keras.optimizers.Optimizer:
        from rec_tag.models.tagging.xml_cnn.lazy_adam import LazyAdam

        optimizer = LazyAdam(self.learning_rate, weight_decay=self.weight_decay or None)
        optimizer.exclude_from_weight_decay(var_names=["label_"])
        return optimizer

    def targets(self, labels: tf.Tensor, sizes: Sizes) -> tf.Tensor:
        return labels if self.samples(sizes.labels) else super().targets(labels, sizes)

    def loss(self, net: keras.Model, inputs: Any, targets: tf.Tensor) -> tf.Tensor:
        if self.samples(net.output_shape[1]):
            hidden = net.get_layer("encoder")(inputs, training=True)
            return net.get_layer("logits").sampled_loss(hidden, targets)
        if self.objective == "binary":
            return super().loss(net, inputs, targets)
        return softmax_loss(net(inputs, training=True), targets)

    def rank(self, net: keras.Model, inputs: Any, k: int) -> Ranking:
        if self.objective == "binary":
            return super().rank(net, inputs, k)
        scores, tags = tf.math.top_k(tf.nn.softmax(net(inputs, training=False)), k)
        return Ranking(tags, scores)
