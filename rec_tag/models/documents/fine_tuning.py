"""What `transformer` and `transformer_tagger` share: an encoder, fine-tuned under one layer."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from rec_tag import encoders, layers, ops
from rec_tag.contracts import Context, Scorer, Split, Stage
from rec_tag.encoders.language import EncoderChoice
from rec_tag.lazy import keras, tf
from rec_tag.models.base import NetOptions, fine_tuning_optimizer
from rec_tag.models.documents.base import DocumentNet, Sizes
from rec_tag.models.documents.batches import padded_labels
from rec_tag.options import option
from rec_tag.tasks.documents.corpus import Corpus

HEAD_STEPS = 600


@dataclass(frozen=True, kw_only=True)
class FineTunedNet(EncoderChoice, DocumentNet):
    """The head is first trained alone, so that its errors don't distort the encoder.

    The net's input is the states of the frozen layers. The embeddings are always frozen.
    """

    max_tokens: int = option(128, "how many tokens of a text are read", ge=3)
    tune_layers: int | None = option(
        None, "train only so many top layers, over cached lower ones; by default all", ge=0
    )
    dropout: float = option(
        0.1, "the dropout rate in the layers that are trained", search=(0.0, 0.3), ge=0, lt=1
    )
    epochs: int = 4
    batch_size: int = 32
    learning_rate: float = option(1e-4, "Adam's step size", search=(2e-5, 3e-4), gt=0)
    weight_decay: float = 0.01
    averaging: float = 0.0

    def featurizer(self, train: Corpus) -> encoders.LowerLayers:
        encoder = encoders.load_encoder(self.encoder, self.max_tokens)
        encoder.require_fit(train.texts.tolist(), train.documents.source)
        read = encoder.max_tokens - encoders.SPECIAL_TOKENS
        remedy = "For `transformer` and its tagger, --max-tokens sets that."
        encoders.report_truncation("The net", encoder.tokenizer, read, train.texts, remedy)
        return encoders.LowerLayers(encoder, self.tune_layers)

    def build(self, sizes: Sizes) -> keras.Model:
        states = keras.Input((None, sizes.features.width), name="states")
        vectors = sizes.features.top_layers(self.dropout)(states)
        return keras.Model(states, layers.CosineHead(sizes.labels, name="head")(vectors))

    def stage(
        self, context: Context, split: Split[Corpus], features: encoders.LowerLayers
    ) -> Stage:
        head = context.train(self._head_stage(context, split.train, features)).get_weights()
        stage = super().stage(context, split, features)

        def build() -> keras.Model:
            net = stage.build()
            net.get_layer("head").set_weights(head)
            return net

        # Validating an epoch is costly here, so it is skipped where it would decide nothing.
        monitor = stage.monitor if self.patience else None
        optimizer = fine_tuning_optimizer(self, stage)
        return replace(stage, build=build, optimizer=optimizer, monitor=monitor)

    def _head_stage(self, context: Context, train: Corpus, lower: encoders.LowerLayers) -> Stage:
        """Each label's vector starts as the mean of its texts'."""
        vectors = context.vectors(lower.encoder, train.texts.tolist())
        sizes = self.sizes(train, lower)
        mean, rng = vectors.mean(0), context.rng("head")
        centroids = train.labels.T @ ops.centre_and_normalise(vectors, mean).numpy()
        centroids += rng.normal(0, 1e-6, centroids.shape)  # A label may have no row.
        kernel = tf.math.l2_normalize(centroids, axis=1).numpy().T
        stored, labels_of = ops.FrozenArray(vectors), padded_labels(train)
        weigh = self.row_weights(train) or (lambda labels: 1.0)

        def build() -> keras.Model:
            inputs = keras.Input(mean.shape)
            return keras.Model(inputs, layers.CosineHead(sizes.labels)(inputs))

        def loss(net: keras.Model, batch: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
            return self.loss(net, batch[0], self.targets(batch[1], sizes)) * weigh(batch[1])

        options = NetOptions(epochs=1, batch_size=128, learning_rate=0.002, averaging=0.2)
        size = max(min(HEAD_STEPS * options.batch_size, 20 * len(train)), len(train))
        stage = options.make_stage(
            "head",
            build=build,
            examples=lambda rng: {"rows": rng.permutation(size) % len(train)},
            epoch_size=size,
            prepare=lambda batch: (stored[batch["rows"]], labels_of(batch["rows"])),
            loss=loss,
        )
        return replace(stage, start=[kernel, self.prior(train), mean])


class FineTunedScorer(Scorer):
    """It scores through an Encoder, which keeps a large request to batches of bounded size."""

    net: keras.Model

    def __init__(self, net: keras.Model, lower: encoders.LowerLayers) -> None:
        self.net, self.lower = net, lower
        self.encoder = encoders.TunedEncoder(lower, net.get_layer("top_layers"))

    def net_inputs(self, texts: tf.Tensor) -> tf.Tensor:
        return self.lower(texts)

    def logits(self, texts: tf.Tensor) -> tf.Tensor:
        return self.net.get_layer("head")(self.encoder(texts))

    def all_logits(self, texts: np.ndarray) -> np.ndarray:
        return self.net.get_layer("head")(self.encoder.encode_all(texts.tolist())).numpy()
