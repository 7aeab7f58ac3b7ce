"""The two halves of an encoder that is fine-tuned: its frozen lower layers, and the result."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from rec_tag.encoders.encoder import SPECIAL_TOKENS, Encoder
from rec_tag.encoders.transformer import TopLayers
from rec_tag.errors import OptionError
from rec_tag.ops.frozen import FrozenArray
from rec_tag.progress import logger, track

MAX_CACHED_BYTES = 2**31
_TEXTS_PER_CALL, _TOKENS_PER_CALL = 4096, 2048


class LowerLayers:
    """Texts [B] to the states below the top `tuned` layers, [B, T, D], zero at padding."""

    def __init__(self, encoder: Encoder, tuned: int | None) -> None:
        """With `tuned` None, only the embeddings are below."""
        layers = len(encoder.transformer.blocks)
        self.encoder, self.tuned = encoder, layers if tuned is None else tuned
        if self.tuned > layers:
            raise OptionError(
                f"--tune-layers can't be {tuned}: {encoder.name} has {layers} in all."
            )
        self.depth, self.width = layers - self.tuned, encoder.transformer.width
        token_ids = tf.RaggedTensorSpec([None, None], tf.int32)
        self.of_tokens = tf.function(self._of_tokens, [token_ids], autograph=False)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        return self.of_tokens(self.encoder.tokenize(texts))

    def top_layers(self, dropout: float) -> TopLayers:
        return self.encoder.transformer.top_layers(self.tuned, dropout)

    def store(self, texts: Sequence[str] | np.ndarray) -> StateStore:
        return StateStore(self, texts)

    def _of_tokens(self, tokens: tf.RaggedTensor) -> tf.Tensor:
        present = tf.sequence_mask(tokens.row_lengths() + SPECIAL_TOKENS)
        ids = self.encoder.framed(tokens)[:, : tf.shape(present)[1]]
        return self.encoder.transformer.token_states(ids, present, self.depth)


class StateStore:
    """The lower layers' states of the training texts, computed once if they fit in memory."""

    def __init__(self, lower: LowerLayers, texts: Sequence[str] | np.ndarray) -> None:
        raw, self.lower, self.states = lower.encoder.as_bytes(texts), lower, None
        parts = np.array_split(raw, len(raw) // _TEXTS_PER_CALL + 1)
        self.tokens = tf.concat(
            [lower.encoder.tokenize(tf.constant(p, tf.string)) for p in parts], 0
        )
        self.lengths = self.tokens.row_lengths().numpy() + SPECIAL_TOKENS
        self.splits = np.append(0, self.lengths.cumsum())
        if lower.depth and 2 * self.splits[-1] * lower.width > MAX_CACHED_BYTES:
            logger.info("The frozen layers' states are too large to keep; each epoch makes them.")
        elif lower.depth:
            with tf.device("CPU"):
                self.states = FrozenArray(self._computed(), np.float16)

    def take(self, rows: tf.Tensor) -> tf.Tensor:
        """What `lower` gives for those texts."""
        if self.states is None:
            return self.lower.of_tokens(tf.gather(self.tokens, rows))
        places = tf.ragged.range(tf.gather(self.splits, rows), tf.gather(self.splits, rows + 1))
        states = places.with_values(tf.cast(self.states[places.values], tf.float32)).to_tensor()
        return tf.ensure_shape(states, [None, None, self.lower.width])

    def _computed(self) -> np.ndarray:
        states = np.empty((self.splits[-1], self.lower.width), np.float16)
        order = np.argsort(self.lengths, kind="stable")
        calls = self.lengths[order].cumsum() // _TOKENS_PER_CALL
        for rows in track(np.split(order, np.flatnonzero(np.diff(calls)) + 1), "Frozen layers"):
            padded = self.lower.of_tokens(tf.gather(self.tokens, rows)).numpy()
            for row, found in zip(rows, padded, strict=True):
                states[self.splits[row] : self.splits[row + 1]] = found[: self.lengths[row]]
        return states


class TunedEncoder(Encoder):
    """An encoder with trained top layers. Its vectors belong to one run, so no disk keeps them."""

    def __init__(self, lower: LowerLayers, top: TopLayers) -> None:
        super().__init__(lower.encoder.name, lower.encoder.model, lower.encoder.max_tokens)
        self.depth, self.top, self.key = lower.depth, top, None

    def _pool(self, ids: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        present = tf.sequence_mask(lengths, tf.shape(ids)[1])
        return self.top(self.transformer.token_states(ids, present, self.depth))
