"""A fine-tuned encoder with a softmax."""

from __future__ import annotations

from rec_tag import encoders
from rec_tag.encoders.defaults import E5_SMALL
from rec_tag.lazy import keras, tf
from rec_tag.models.classification.base import SoftmaxNet
from rec_tag.models.documents.fine_tuning import FineTunedNet, FineTunedScorer
from rec_tag.registry import register
from rec_tag.tasks.classification.recipe import ClassScorer


class TransformerScorer(FineTunedScorer, ClassScorer):
    def probabilities(self, texts: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(self.logits(texts))


@register("transformer", task="classification")
class Transformer(FineTunedNet, SoftmaxNet):
    """A pretrained encoder, fine-tuned with a softmax over the classes.

    References:
        Devlin, Chang, Lee and Toutanova (2019), BERT: Pre-training of Deep Bidirectional
        Transformers for Language Understanding. Kumar et al. (2022), Fine-Tuning can Distort
        Pretrained Features and Underperform Out-of-Distribution, for training the head first.
    """

    english_encoder = E5_SMALL

    def scorer(self, net: keras.Model, features: encoders.LowerLayers) -> TransformerScorer:
        return TransformerScorer(net, features)
