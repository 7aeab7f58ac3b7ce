"""Kim 2014, convolutional neural networks for sentence classification."""

from __future__ import annotations

from pydantic import PositiveInt

from rec_tag import layers
from rec_tag.lazy import keras
from rec_tag.models.classification.token_nets import TokenNet
from rec_tag.models.documents.base import Sizes
from rec_tag.options import option
from rec_tag.registry import register


@register("kim_cnn", task="classification")
class KimCnn(TokenNet):
    """Parallel convolutions of several widths, each with its maximum over the text.

    Kim (2014), Convolutional Neural Networks for Sentence Classification.
    """

    widths: tuple[PositiveInt, ...] = option(
        (3, 4, 5),
        "the convolutions' widths, in tokens",
        search=[(1, 2, 3), (2, 3, 4)],
        min_length=1,
    )
    filters: int = option(100, "filters of each width", search=[50, 200], ge=1)

    def build(self, sizes: Sizes) -> keras.Model:
        tokens = sizes.tokens()
        vectors, present = self.embedded(sizes, tokens)
        maps = [
            keras.layers.Conv1D(self.filters, width, padding="same", activation="relu")(vectors)
            for width in self.widths
        ]
        features = layers.MaxOverTime()(keras.ops.concatenate(maps, axis=-1), present)
        return keras.Model(tokens, self.logits(sizes, features), name="kim_cnn")
