from __future__ import annotations

from dataclasses import dataclass

from rec_tag import layers
from rec_tag.lazy import keras
from rec_tag.models.click.base import ClickNet, ClickSizes
from rec_tag.options import option
from rec_tag.registry import register


@register("nrms", task="click")
@dataclass(frozen=True, kw_only=True)
class Nrms(ClickNet):
    """Self-attention and additive attention on the clicks, then a dot product (Wu et al. 2019).

    References:
        Wu et al. (2019), Neural News Recommendation with Multi-Head Self-Attention. EMNLP.
    """

    heads: int = option(4, "attention heads", search=[2, 8], ge=1)
    head_size: int = option(32, "the size of each head", ge=1)
    attention_units: int = option(64, "the size of the additive attention", ge=1)

    def build(self, sizes: ClickSizes) -> keras.Model:
        history, candidates = sizes.inputs()
        clicked = layers.present(history)
        attend = keras.layers.MultiHeadAttention(self.heads, self.head_size, flash_attention=False)
        in_context = attend(history, history, attention_mask=clicked[:, None, :])
        user = layers.AttentionPooling(self.attention_units, name="user")(in_context, clicked)
        scores = keras.layers.Dot(axes=(2, 1), name="score")([candidates, user])
        return keras.Model([history, candidates], scores / sizes.dimensions**0.5, name="nrms")
