"""What the built-in nets share: dropout, and their LSTMs."""

from __future__ import annotations

from dataclasses import dataclass

from rec_tag import layers
from rec_tag.lazy import keras
from rec_tag.models.classification.base import ClassificationNet, SoftmaxNet
from rec_tag.models.documents.base import Sizes
from rec_tag.options import option


@dataclass(frozen=True, kw_only=True)
class RegularisedNet(SoftmaxNet):
    dropout: float = option(
        0.5, "the share of inputs and of last features dropped", search=(0.1, 0.7), ge=0, lt=1
    )
    patience: int = 2

    def logits(self, sizes: Sizes, features: keras.KerasTensor) -> keras.KerasTensor:
        return sizes.output()(keras.layers.Dropout(self.dropout)(features))


@dataclass(frozen=True, kw_only=True)
class TokenNet(RegularisedNet, ClassificationNet):
    def embedded(
        self, sizes: Sizes, tokens: keras.KerasTensor
    ) -> tuple[keras.KerasTensor, keras.KerasTensor]:
        """Vectors [B, T, D], zero at padding, and `present` [B, T]."""
        vectors = keras.layers.Dropout(self.dropout)(sizes.embedding()(tokens))
        return vectors, keras.ops.not_equal(tokens, 0)


@dataclass(frozen=True, kw_only=True)
class LstmNet(TokenNet):
    units: int = option(
        64, "the size of an LSTM's state, in each direction", search=[32, 128], ge=1
    )
    learning_rate: float = 0.004

    def bilstm(
        self,
        vectors: keras.KerasTensor,
        present: keras.KerasTensor,
        merge: str = "concat",
        sequences: bool = True,
    ) -> keras.KerasTensor:
        """Both directions' states at each step, zero at padding, or else just their last."""
        lstm = layers.recurrent.recurrent("lstm", self.units, return_sequences=sequences)
        states = layers.recurrent.Bidirectional(lstm, merge)(vectors, mask=present)
        return layers.filled(states, present) if sequences else states
