"""Texts to vectors through a frozen pretrained transformer, in ops that can be exported."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from rec_tag.encoders.defaults import MULTILINGUAL
from rec_tag.encoders.origin import Origin
from rec_tag.encoders.tokenizers import BYTES_PER_TOKEN, Tokenizer
from rec_tag.encoders.transformer import Transformer
from rec_tag.errors import OptionError
from rec_tag.ops.ragged import join_rows
from rec_tag.progress import track

SPECIAL_TOKENS = 2  # [CLS] and [SEP]
_REVISION = 2  # Part of the key: raise it when a change to the code changes the vectors.
_TOKENS_PER_BATCH = 1024
_TEXTS_PER_CALL = 1024
_SAMPLE_SIZE = 2000
_MAX_UNKNOWN_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Pretrained:
    tokenizer: Tokenizer
    transformer: Transformer
    max_tokens: int | None  # The publisher's limit.
    identity: str  # Differs whenever the files do.
    origin: Origin


class Encoder:
    """Gives a text the vector that the model's publisher would."""

    def __init__(self, name: str, model: Pretrained, max_tokens: int) -> None:
        self.name, self.model = name, model
        self.max_tokens = max_tokens  # [CLS] and [SEP] count.
        self.tokenizer, self.transformer = model.tokenizer, model.transformer
        self.dimensions: int = model.transformer.head.dimensions
        identity = f"{_REVISION} {model.identity} {max_tokens}"
        self.key: str | None = hashlib.sha256(identity.encode()).hexdigest()[:32]
        self._traced = tf.function(
            self._encode, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False
        )
        token_ids = tf.RaggedTensorSpec([None, None], tf.int32)
        self._traced_tokens = tf.function(self._encode_tokens, [token_ids], autograph=False)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """[N] strings to [N, D] float32."""
        # TensorFlow would count the encoders of a cross-validation as one that keeps retracing.
        return tf.stop_gradient(self._traced.get_concrete_function()(texts))

    def tokenize(self, texts: tf.Tensor, max_tokens: int | None = None) -> tf.RaggedTensor:
        """[N] strings to the ids that fit in `max_tokens` beside [CLS] and [SEP], [N, (ids)]."""
        max_tokens = max_tokens or self.max_tokens
        texts = tf.strings.substr(texts, 0, max_tokens * BYTES_PER_TOKEN)
        return self.tokenizer(texts)[:, : max_tokens - SPECIAL_TOKENS]

    def framed(self, tokens: tf.RaggedTensor) -> tf.Tensor:
        """What `tokenize` gives, between [CLS] and [SEP], and padded to [N, max_tokens]."""
        ids = tokens.to_tensor(shape=[None, self.max_tokens - 1])
        ids = tf.pad(ids, [[0, 0], [1, 0]], constant_values=self.tokenizer.cls_id)
        is_last = tf.range(self.max_tokens, dtype=tf.int64) == tokens.row_lengths()[:, None] + 1
        return tf.where(is_last, self.tokenizer.sep_id, ids)

    def encode_tokens(self, tokens: tf.RaggedTensor) -> tf.Tensor:
        """Ids [N, (ids)], no more in a row than `tokenize` gives, to [N, D] float32."""
        return tf.stop_gradient(self._traced_tokens(tokens))

    def encode_all(self, texts: Sequence[str]) -> np.ndarray:
        """[N, D] float32, with a progress bar."""
        raw = self.as_bytes(texts)
        by_length = np.argsort([len(text) for text in raw], kind="stable")
        vectors = np.empty((len(raw), self.dimensions), np.float32)
        for start in track(range(0, len(raw), _TEXTS_PER_CALL), "Encoding texts"):
            rows = by_length[start : start + _TEXTS_PER_CALL]
            vectors[rows] = self(tf.constant(raw[rows], tf.string))
        return vectors

    def word_table(self) -> np.ndarray:
        """[V, D]: the embedding of each token of `tokenizer.vocabulary`."""
        return self.transformer.word_vectors(tf.range(len(self.tokenizer.vocabulary))).numpy()

    def unknown_share(self, texts: Sequence[str]) -> float:
        """The share of tokens that the vocabulary lacks, in an even sample of `texts`."""
        ids = self._tokenized_sample(texts).values.numpy()
        return float(np.mean(ids == self.tokenizer.unknown_id)) if len(ids) else 0.0

    def mean_tokens(self, texts: Sequence[str] | np.ndarray) -> float:
        """How many tokens of a text are read, on average, in an even sample of `texts`."""
        return float(np.mean(self._tokenized_sample(texts).row_lengths())) + SPECIAL_TOKENS

    def misfit(self, texts: Sequence[str], source: str) -> str | None:
        """Why this encoder can't read `texts`, if it can't."""
        if (share := self.unknown_share(texts)) <= _MAX_UNKNOWN_SHARE:
            return None
        return (
            f"The encoder {self.name} doesn't know {share:.0%} of the tokens in {source}. "
            f"Choose one for their language, such as --encoder {MULTILINGUAL}."
        )

    def require_fit(self, texts: Sequence[str], source: str) -> None:
        if problem := self.misfit(texts, source):
            raise OptionError(problem)

    def as_bytes(self, texts: Sequence[str] | np.ndarray) -> np.ndarray:
        limit = self.max_tokens * BYTES_PER_TOKEN
        return np.array([text[:limit].encode(errors="ignore") for text in texts], object)

    def _tokenized_sample(self, texts: Sequence[str] | np.ndarray) -> tf.RaggedTensor:
        sample = self.as_bytes(texts[:: len(texts) // _SAMPLE_SIZE + 1])
        return self.tokenize(tf.constant(sample, tf.string))

    def _encode(self, texts: tf.Tensor) -> tf.Tensor:
        distinct, source = tf.unique(texts)
        return tf.gather(self._traced_tokens(self.tokenize(distinct)), source)

    def _encode_tokens(self, tokens: tf.RaggedTensor) -> tf.Tensor:
        """Encode each distinct row once, in batches of similar length and bounded size."""
        distinct, source = tf.unique(token_keys(tokens))
        count = tf.size(distinct)
        firsts = tf.math.unsorted_segment_min(tf.range(tf.size(source)), source, count)
        tokens = tf.gather(tokens, firsts)
        lengths = tf.cast(tokens.row_lengths(), tf.int32) + SPECIAL_TOKENS
        longest_first = tf.argsort(lengths, direction="DESCENDING", stable=True)
        ids = self.framed(tokens)

        def next_batch(start: tf.Tensor, vectors: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            width = lengths[longest_first[start]]
            end = start + tf.maximum(1, _TOKENS_PER_BATCH // width)
            rows = longest_first[start:end]
            pooled = self._pool(tf.gather(ids, rows)[:, :width], tf.gather(lengths, rows))
            return end, tf.tensor_scatter_nd_update(vectors, rows[:, None], pooled)

        _, vectors = tf.while_loop(
            lambda start, _: start < count,
            next_batch,
            (0, tf.zeros([count, self.dimensions])),
            parallel_iterations=4,
        )
        return tf.gather(vectors, source)

    def _pool(self, ids: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        return self.transformer(ids, tf.sequence_mask(lengths, tf.shape(ids)[1]))


def token_keys(tokens: tf.RaggedTensor) -> tf.Tensor:
    """Ids [N, (ids)] to [N] strings that list them, such as "7 2023 15"."""
    return join_rows(tokens.with_values(tf.strings.as_string(tokens.values)), " ")
