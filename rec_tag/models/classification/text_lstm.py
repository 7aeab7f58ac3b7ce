"""The plain recurrent classifier."""

from __future__ import annotations

from rec_tag import layers
from rec_tag.lazy import keras
from rec_tag.models.classification.token_nets import LstmNet
from rec_tag.models.documents.base import Sizes
from rec_tag.registry import register


@register("text_lstm", task="classification")
class TextLstm(LstmNet):
    """An LSTM over the tokens; its last state gives the class.

    Hochreiter and Schmidhuber (1997), Long Short-Term Memory.
    """

    def build(self, sizes: Sizes) -> keras.Model:
        tokens = sizes.tokens()
        vectors, present = self.embedded(sizes, tokens)
        last = layers.recurrent.recurrent("lstm", self.units)(vectors, mask=present)
        return keras.Model(tokens, self.logits(sizes, last), name="text_lstm")
