"""Zhou et al. 2016, a bidirectional LSTM with two-dimensional max pooling."""

from __future__ import annotations

from rec_tag import layers
from rec_tag.lazy import keras
from rec_tag.models.classification.token_nets import LstmNet
from rec_tag.models.documents.base import Sizes
from rec_tag.options import option
from rec_tag.registry import register


@register("blstm_2dcnn", task="classification")
class Blstm2dCnn(LstmNet):
    """A bidirectional LSTM whose states are read as an image, by a 2-d convolution.

    Zhou et al. (2016), Text Classification Improved by Integrating Bidirectional LSTM with
    Two-dimensional Max Pooling.
    """

    filters: int = option(16, "the convolution's filters", ge=1)
    width: int = option(3, "the side of the convolution's window", ge=1)
    pool: int = option(2, "the side of the pooling window", ge=1)

    def build(self, sizes: Sizes) -> keras.Model:
        tokens = sizes.tokens()
        vectors, present = self.embedded(sizes, tokens)
        states = self.bilstm(vectors, present, merge="sum")  # [B, T, units]
        convolution = keras.layers.Conv2D(self.filters, self.width, 1, "same", activation="relu")
        maps = convolution(keras.ops.expand_dims(states, -1))  # [B, T, units, filters]
        maps, present = layers.LocalMaxPooling(self.pool)(maps, present)
        # The paper flattens time too, which ties the net to texts of one length.
        features = keras.layers.Flatten()(layers.MaxOverTime()(maps, present))
        return keras.Model(tokens, self.logits(sizes, features), name="blstm_2dcnn")
