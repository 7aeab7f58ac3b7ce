"""Finding and removing passages that many texts share and that say nothing of the class.

Greetings, signatures and disclaimers can outweigh a short message in every kind of feature.
"""

import numpy as np
import tensorflow as tf
from scipy import ndimage, sparse

from rec_tag.contracts import Context
from rec_tag.ops.hashing import HashIndex, hash_terms
from rec_tag.ops.ragged import join_rows, row_numbers
from rec_tag.progress import logger
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.text.batches import map_texts
from rec_tag.text.cleaning import is_blank

SHINGLE_WORDS = 8
MIN_TEXTS, MIN_SHARE = 10, 0.005  # A shingle has to be in so many different texts.
MAX_ASSOCIATION = 0.1  # With the class, as chi-squared per text beyond what chance gives.
SAMPLE_TEXTS, SAMPLE_CHARACTERS = 10_000, 10_000_000
_WORD_END = r"\s+|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]\pM*\s*"


class BoilerplateFilter:
    """Removes every word that is in one of the shingles that `find_boilerplate` gave."""

    def __init__(self, hashes: np.ndarray | None = None) -> None:
        self.index = HashIndex(hashes) if hashes is not None and len(hashes) else None

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """[B] to [B]. A text that is nothing but boilerplate stays as it is."""
        if self.index is None:
            return texts
        words, shingles = _shingles(texts)
        started = tf.cumsum(tf.cast(self.index(shingles) >= 0, tf.int32))
        ended = tf.pad(started, [[SHINGLE_WORDS, 0]])[: tf.size(started)]
        rest = join_rows(words.with_values(tf.where(started > ended, "", words.values)))
        return tf.where(is_blank(rest), texts, tf.strings.strip(rest))

    def filter_all(self, texts: np.ndarray) -> np.ndarray:
        if self.index is None:
            return texts
        batches = map_texts(self, texts, "Removing boilerplate")
        return np.array([text.decode() for batch in batches for text in batch.numpy()], object)


def fit_boilerplate(context: Context, train: Corpus) -> BoilerplateFilter:
    """A refit keeps the passages that were found first."""
    rng = context.rng("boilerplate")
    found = context.frozen_on_refit("boilerplate", lambda: {"hashes": find_boilerplate(train, rng)})
    return BoilerplateFilter(found["hashes"])


def find_boilerplate(corpus: Corpus, rng: np.random.Generator) -> np.ndarray:
    """The sorted hashes of frequent word shingles that are about independent of the class."""
    sample = rng.permutation(np.unique(corpus.duplicates, return_index=True)[1])[:SAMPLE_TEXTS]
    lengths = np.cumsum([len(text) for text in corpus.texts[sample]])
    sample = sample[lengths <= SAMPLE_CHARACTERS]
    batches = map_texts(_shingles, corpus.texts[sample], "Looking for boilerplate")
    rows = np.repeat(np.arange(len(sample)), np.hstack([w.row_lengths() for w, _ in batches]))
    hashes, which = np.unique(np.hstack([each for _, each in batches]), return_inverse=True)
    occurs = sparse.csr_array((hashes[which] >= 0, (which, rows)), (len(hashes), len(sample)))
    frequencies = occurs.sum(1)

    # A shingle that runs on from a greeting into a common opening, such as "how do I", is much
    # rarer than its neighbours, and has to stay.
    nearby = ndimage.maximum_filter1d(frequencies[which], 2 * SHINGLE_WORDS - 1)
    inside = np.bincount(which, 2 * frequencies[which] > nearby) > np.bincount(which) / 2
    found = np.flatnonzero(inside & (frequencies >= max(MIN_TEXTS, MIN_SHARE * len(sample))))
    found = found[_is_independent(occurs[found], corpus.labels[sample])]
    if len(found):
        logger.info(
            f"{np.mean(occurs[found].sum(0) > 0):.1%} of the texts have boilerplate: passages that "
            "recur whatever the class. It is skipped, unless you give --keep-boilerplate."
        )
    return hashes[found]


def _is_independent(occurs: sparse.csr_array, labels: sparse.csr_array) -> np.ndarray:
    """Pearson's test of each shingle's classes against the base rates, at three deviations."""
    rates, texts = labels.mean(0), occurs.sum(1)
    observed = occurs.astype(np.float32) @ labels[:, rates > 0]
    chi_squared = observed.power(2) @ (1 / rates[rates > 0]) / texts - texts
    freedom = np.count_nonzero(rates) - 1
    return chi_squared <= freedom + 3 * np.sqrt(2 * freedom) + MAX_ASSOCIATION * texts


def _shingles(texts: tf.Tensor) -> tuple[tf.RaggedTensor, tf.Tensor]:
    """The words with their spaces, and the hash of the shingle that starts at each, or -1."""
    words = tf.strings.split(tf.strings.regex_replace(texts, _WORD_END, "\\0\x01"), "\x01")
    plain = tf.strings.lower(tf.strings.strip(words.values), "utf-8")
    plain = tf.strings.regex_replace(plain, r"\pN+", "0")
    count, rows = tf.size(plain), row_numbers(words)
    padded = tf.concat([plain, tf.fill([SHINGLE_WORDS], "")], 0)
    shifted = [padded[start : start + count] for start in range(SHINGLE_WORDS)]
    whole = tf.range(count, dtype=tf.int64) + SHINGLE_WORDS <= tf.gather(words.row_limits(), rows)
    return words, tf.where(
        whole, hash_terms(tf.strings.join(shifted, " ")), tf.constant(-1, tf.int64)
    )
