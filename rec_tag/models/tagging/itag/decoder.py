"""A decoder that writes a text's tags one at a time, in the order of their numbers."""

from typing import Any, NamedTuple

import keras
import tensorflow as tf

from rec_tag.layers.recurrent import recurrent
from rec_tag.models.tagging.itag.attention import QueryAttention
from rec_tag.models.tagging.itag.copying import CopyGate


class EncodedTexts(NamedTuple):
    """What stays the same at every step."""

    table: tf.Tensor  # [tags + 1, D]: a vector for each tag, then the end symbol's.
    states: tf.Tensor  # [B, T, units]
    present: tf.Tensor  # [B, T]
    last_state: tf.Tensor  # [B, units]
    mentioned: tf.Tensor  # [B, M] tags, then one or more -1.
    mention_states: tf.Tensor  # [B, M, units + D]


@keras.saving.register_keras_serializable("rec_tag")
class TagDecoder(keras.layers.Layer):
    """The probabilities of each tag and of the end, [B, S, tags + 1], after `previous` [B, S].

    -1 comes before the first tag. A tag only follows lower ones, so none can be repeated.
    `mentions` [B, M, 2] are as `rec_tag.models.tagging.itag.mentions` finds them.
    """

    def __init__(
        self,
        units: int,
        layers: int,
        attention_units: int,
        dropout: float,
        copying: bool,
        prior: Any = "zeros",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.prior = prior
        self.grus = [recurrent("gru", units, return_sequences=True) for _ in range(layers)]
        self.attention = QueryAttention(attention_units)
        self.dropout = keras.layers.Dropout(dropout)
        self.copy_gate = CopyGate(attention_units) if copying else None

    def build(self, states_shape: tuple, table_shape: tuple) -> None:
        units, (symbols, dimensions) = states_shape[-1], table_shape
        for layer, gru in enumerate(self.grus):
            gru.build((None, None, units if layer else dimensions))
        self.attention.build(states_shape, states_shape)
        self.readout = keras.layers.Dense(dimensions, "tanh")
        self.readout.build((None, None, 2 * units))
        self.bias = self.add_weight((symbols - 1,), self.prior)
        if self.copy_gate:
            self.copy_gate.build((None, None, 2 * units), (None, None, units + dimensions))

    def call(
        self,
        states: tf.Tensor,
        table: tf.Tensor,
        tokens: tf.Tensor,
        mentions: tf.Tensor,
        previous: tf.Tensor,
        training: bool = False,
    ) -> tf.Tensor:
        encoded = self.prepare(states, table, tokens, mentions)
        outputs = self.dropout(_rows(encoded.table, previous), training=training)
        for gru in self.grus:
            outputs = gru(outputs, initial_state=encoded.last_state)
        return self._next_tag(encoded, outputs, previous, training)

    def prepare(
        self, states: tf.Tensor, table: tf.Tensor, tokens: tf.Tensor, mentions: tf.Tensor
    ) -> EncodedTexts:
        lengths = tf.math.count_nonzero(tokens, axis=1, dtype=tf.int32)
        last_state = tf.gather(states, tf.maximum(lengths - 1, 0), batch_dims=1)
        mentioned, ends = tf.unstack(tf.pad(mentions, [[0, 0], [0, 1], [0, 0]]), 2, axis=2)
        mentioned = tf.where(ends > 0, mentioned, -1)
        at_end = tf.gather(states, tf.maximum(ends - 1, 0), batch_dims=1)
        mention_states = tf.concat([at_end, _rows(table, mentioned)], axis=2)
        return EncodedTexts(table, states, tokens > 0, last_state, mentioned, mention_states)

    def first_state(self, encoded: EncodedTexts) -> tf.Tensor:
        """[B, layers, units]."""
        return tf.stack([encoded.last_state] * len(self.grus), axis=1)

    def step(
        self, encoded: EncodedTexts, previous: tf.Tensor, state: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Advance W guesses a text: `previous` is [B, W], and `state` [B, W, layers, units]."""
        outputs, new_state = _rows(encoded.table, tf.reshape(previous, [-1])), []
        for layer, gru in enumerate(self.grus):
            outputs, _ = gru.cell(outputs, [tf.reshape(state[:, :, layer], [-1, gru.units])])
            new_state.append(tf.reshape(outputs, [-1, previous.shape[1], gru.units]))
        return self._next_tag(encoded, new_state[-1], previous, False), tf.stack(new_state, axis=2)

    def _next_tag(
        self, encoded: EncodedTexts, outputs: tf.Tensor, previous: tf.Tensor, training: bool
    ) -> tf.Tensor:
        _, context = self.attention(outputs, encoded.states, encoded.present[:, None])
        both = self.dropout(tf.concat([outputs, context], axis=2), training=training)
        logits = tf.einsum("bsd,td->bst", self.readout(both), encoded.table)
        logits += tf.pad(self.bias, [[0, 1]])
        allowed = tf.range(logits.shape[2]) > previous[..., None]
        generated = tf.nn.softmax(tf.where(allowed, logits, -1e9))
        if not self.copy_gate:
            return generated
        offered = self.dropout(encoded.mention_states, training=training)
        return self.copy_gate(both, offered, encoded.mentioned, previous, generated)

    def compute_output_shape(self, table_shape: tuple, previous_shape: tuple) -> tuple:
        return (*previous_shape, table_shape[0])

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "units": self.grus[0].units,
            "layers": len(self.grus),
            "attention_units": self.attention.of_query.units,
            "dropout": self.dropout.rate,
            "copying": self.copy_gate is not None,
        }


def _rows(table: tf.Tensor, tags: tf.Tensor) -> tf.Tensor:
    """-1 gets the end symbol's row."""
    return tf.gather(table, tags % table.shape[0])
