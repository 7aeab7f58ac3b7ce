"""A recurrent classifier that learns which tokens to look at."""

from __future__ import annotations

from rec_tag import layers
from rec_tag.lazy import keras
from rec_tag.models.classification.token_nets import LstmNet
from rec_tag.models.documents.base import Sizes
from rec_tag.registry import register


@register("attention_bilstm", task="classification")
class AttentionBiLstm(LstmNet):
    """A bidirectional LSTM whose states are weighed by additive attention.

    The attention is that of Bahdanau et al. (2015), Neural Machine Translation by Jointly
    Learning to Align and Translate, with a learned query.
    """

    def build(self, sizes: Sizes) -> keras.Model:
        tokens = sizes.tokens()
        vectors, present = self.embedded(sizes, tokens)
        states = self.bilstm(vectors, present)  # [B, T, 2 units]
        pooled = layers.AttentionPooling(self.units)(states, present)
        return keras.Model(tokens, self.logits(sizes, pooled), name="attention_bilstm")
