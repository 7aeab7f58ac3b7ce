"""The plain recurrent classifier."""

from __future__ import annotations

from rec_tag.lazy import keras
from rec_tag.registry import register
from rec_tag.tasks.classification.token_nets import LstmNet
from rec_tag.tasks.documents.nets import Sizes


@register("text_lstm", task="classification")
class TextLstm(LstmNet):
    """An LSTM over the tokens; its last state gives the class."""

    def build(self, sizes: Sizes) -> keras.Model:
        from rec_tag.layers.recurrent import recurrent

        tokens = sizes.tokens()
        vectors, present = self.embedded(sizes, tokens)
        last = recurrent("lstm", self.units)(vectors, mask=present)
        return keras.Model(tokens, self.logits(sizes, last), name="text_lstm")
