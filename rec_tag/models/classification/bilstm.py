"""A recurrent classifier that reads in both directions."""

from __future__ import annotations

from rec_tag.lazy import keras
from rec_tag.models.classification.token_nets import LstmNet
from rec_tag.models.documents.base import Sizes
from rec_tag.registry import register


@register("bilstm", task="classification")
class BiLstm(LstmNet):
    """Two LSTMs, one reading backwards; their last states give the class.

    Graves and Schmidhuber (2005), Framewise Phoneme Classification with Bidirectional LSTM and
    Other Neural Network Architectures.
    """

    def build(self, sizes: Sizes) -> keras.Model:
        tokens = sizes.tokens()
        vectors, present = self.embedded(sizes, tokens)
        last = self.bilstm(vectors, present, sequences=False)  # [B, 2 units]
        return keras.Model(tokens, self.logits(sizes, last), name="bilstm")
