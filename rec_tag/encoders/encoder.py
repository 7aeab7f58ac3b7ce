"""Texts to vectors through a frozen pretrained BERT, in ops that can be exported."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import tensorflow as tf

from rec_tag.encoders import hub
from rec_tag.encoders.tokenizers import BYTES_PER_TOKEN, Tokenizer, read_tokenizer
from rec_tag.encoders.transformer import Bert
from rec_tag.errors import OptionError
from rec_tag.ops.ragged import join_rows
from rec_tag.progress import logger, track

SPECIAL_TOKENS = 2  # [CLS] and [SEP]
_REVISION = 1  # Part of the key: raise it when a change to the code changes the vectors.
_TOKENS_PER_BATCH = 1024
_TEXTS_PER_CALL = 1024
_SAMPLE_SIZE = 2000
_MAX_UNKNOWN_SHARE = 0.3
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True, eq=False)
class _Model:
    tokenizer: Tokenizer
    bert: Bert
    first_token: bool
    content_hash: str


class Encoder:
    """A text's vector is the mean of its token states, or [CLS]'s if the model was trained so."""

    def __init__(self, name: str, model: _Model, max_tokens: int) -> None:
        self.name = name
        self.max_tokens = max_tokens  # [CLS] and [SEP] count.
        self.tokenizer = model.tokenizer
        self.bert = model.bert
        self.first_token = model.first_token
        self.token_states = model.bert.token_states
        self.dimensions: int = model.bert.words.shape[1]
        identity = f"{_REVISION} {model.content_hash} {max_tokens}"
        self.key = hashlib.sha256(identity.encode()).hexdigest()[:32]
        self._traced = tf.function(
            self._encode, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False
        )
        token_ids = tf.RaggedTensorSpec([None, None], tf.int32)
        self._traced_tokens = tf.function(self._encode_tokens, [token_ids], autograph=False)

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """[N] strings to [N, D] float32."""
        return tf.stop_gradient(self._traced(texts))

    def tokenize(self, texts: tf.Tensor, max_tokens: int | None = None) -> tf.RaggedTensor:
        """[N] strings to the ids that fit in `max_tokens` beside [CLS] and [SEP], [N, (ids)]."""
        max_tokens = max_tokens or self.max_tokens
        texts = tf.strings.substr(texts, 0, max_tokens * BYTES_PER_TOKEN)
        return self.tokenizer(texts)[:, : max_tokens - SPECIAL_TOKENS]

    def encode_tokens(self, tokens: tf.RaggedTensor) -> tf.Tensor:
        """Ids [N, (ids)], no more in a row than `tokenize` gives, to [N, D] float32."""
        return tf.stop_gradient(self._traced_tokens(tokens))

    def encode_all(self, texts: Sequence[str]) -> np.ndarray:
        """[N, D] float32, with a progress bar."""
        raw = self._as_bytes(texts)
        by_length = np.argsort([len(text) for text in raw], kind="stable")
        vectors = np.empty((len(raw), self.dimensions), np.float32)
        for start in track(range(0, len(raw), _TEXTS_PER_CALL), "Encoding texts"):
            rows = by_length[start : start + _TEXTS_PER_CALL]
            vectors[rows] = self(tf.constant(raw[rows], tf.string))
        return vectors

    def word_table(self) -> np.ndarray:
        """[V, D]: the embedding of each token of `tokenizer.vocabulary`."""
        return self.bert.words.numpy()[: len(self.tokenizer.vocabulary)]

    def unknown_share(self, texts: Sequence[str]) -> float:
        """The share of tokens that the vocabulary lacks, in an even sample of `texts`."""
        sample = self._as_bytes(texts[:: len(texts) // _SAMPLE_SIZE + 1])
        ids = self.tokenize(tf.constant(sample, tf.string)).values.numpy()
        return float(np.mean(ids == self.tokenizer.unknown_id)) if len(ids) else 0.0

    def misfit(self, texts: Sequence[str], source: str) -> str | None:
        """Why this encoder can't read `texts`, if it can't."""
        if (share := self.unknown_share(texts)) <= _MAX_UNKNOWN_SHARE:
            return None
        return (
            f"The encoder {self.name} doesn't know {share:.0%} of the tokens in {source}. "
            f"Choose one for their language, such as --encoder {_MULTILINGUAL}."
        )

    def require_fit(self, texts: Sequence[str], source: str) -> None:
        if problem := self.misfit(texts, source):
            raise OptionError(problem)

    def _as_bytes(self, texts: Sequence[str]) -> np.ndarray:
        limit = self.max_tokens * BYTES_PER_TOKEN
        return np.array([text[:limit].encode(errors="ignore") for text in texts], object)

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
        ids = tf.pad(
            tokens.to_tensor(shape=[None, self.max_tokens - 1]),
            [[0, 0], [1, 0]],
            constant_values=self.tokenizer.cls_id,
        )
        is_last = tf.range(self.max_tokens) == lengths[:, None] - 1
        ids = tf.where(is_last, self.tokenizer.sep_id, ids)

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
        present = tf.sequence_mask(lengths, tf.shape(ids)[1])
        states = self.bert(ids, present)
        if self.first_token:
            return tf.gather(states, tf.cumsum(lengths, exclusive=True))
        return tf.math.segment_mean(states, tf.where(present)[:, 0])


def token_keys(tokens: tf.RaggedTensor) -> tf.Tensor:
    """Ids [N, (ids)] to [N] strings that list them, such as "7 2023 15"."""
    return join_rows(tokens.with_values(tf.strings.as_string(tokens.values)), " ")


def load_encoder(name_or_folder: str, max_tokens: int = 64) -> Encoder:
    """A BERT by hub name or folder. Loading one again shares its weights."""
    name = str(name_or_folder)
    folder = hub.locate(name)
    # The shared weights must not belong to the caller's graph or distribution strategy. Both are
    # set per thread, and TensorFlow has no public way to step out of a strategy's scope.
    with ThreadPoolExecutor(1) as outside:
        model = outside.submit(_read_model, folder, hub.stamp(folder)).result()
    return _encoder(name, model, max_tokens)


def optional_encoder(name: str, max_tokens: int, texts: Sequence[str]) -> Encoder | None:
    """For a model that can do without: None if `name` is "none", or if it can't read `texts`."""
    if name.casefold() == "none":
        return None
    encoder = load_encoder(name, max_tokens)
    if problem := encoder.misfit(texts, "these texts"):
        logger.warning(f"{problem} For now it is left out.")
        return None
    return encoder


@lru_cache(maxsize=4)
def _encoder(name: str, model: _Model, max_tokens: int) -> Encoder:
    positions = model.bert.positions.shape[0]
    if not 3 <= max_tokens <= positions:
        raise OptionError(f"The encoder {name} reads 3 to {positions} tokens, not {max_tokens}.")
    return Encoder(name, model, max_tokens)


@lru_cache(maxsize=3)
def _read_model(folder: Path, stamp: object) -> _Model:
    """`stamp` is here for the cache to notice changed files."""
    config = hub.read_settings(hub.BertConfig, folder / hub.CONFIG)
    pooling = hub.read_settings(hub.Pooling, folder / hub.POOLING)
    tokenizer = read_tokenizer(folder)
    try:
        bert = Bert(config, hub.read_weights(folder))
    except KeyError as error:
        raise OptionError(
            f"{folder / hub.WEIGHTS} lacks {error}, so it is not the BERT that "
            f"{hub.CONFIG} describes."
        ) from error
    if len(tokenizer.vocabulary) > bert.words.shape[0]:
        raise OptionError(
            f"The vocabulary in {folder} has {len(tokenizer.vocabulary):,} tokens, but the weights "
            f"have {bert.words.shape[0]:,}. Take all the files from one model."
        )
    return _Model(tokenizer, bert, pooling.first_token, hub.content_hash(folder))
