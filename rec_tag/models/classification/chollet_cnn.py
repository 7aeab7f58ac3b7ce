"""The net of Chollet's Keras example on pretrained word embeddings."""

from __future__ import annotations

from rec_tag import layers
from rec_tag.lazy import keras
from rec_tag.models.classification.token_nets import TokenNet
from rec_tag.models.documents.base import Sizes
from rec_tag.options import option
from rec_tag.registry import register


@register("chollet_cnn", task="classification")
class CholletCnn(TokenNet):
    """Three stacked blocks of convolution and pooling, for long documents.

    Chollet (2016), Using Pre-trained Word Embeddings in a Keras Model, on the Keras blog.
    """

    filters: int = option(128, "filters in each block, and the size of the dense layer", ge=1)
    width: int = option(5, "the convolutions' width", search=[3, 7], ge=1)
    pool: int = option(5, "how many places the first two blocks pool into one", ge=1)
    dropout: float = 0.3
    max_tokens: int = 256

    def build(self, sizes: Sizes) -> keras.Model:

        def convolution() -> keras.layers.Layer:
            return keras.layers.Conv1D(self.filters, self.width, padding="same", activation="relu")

        tokens = sizes.tokens()
        maps, present = self.embedded(sizes, tokens)
        for _ in range(2):
            maps, present = layers.LocalMaxPooling(self.pool)(convolution()(maps), present)
        pooled = layers.MaxOverTime()(convolution()(maps), present)
        features = keras.layers.Dense(self.filters, activation="relu")(pooled)
        return keras.Model(tokens, self.logits(sizes, features), name="chollet_cnn")
