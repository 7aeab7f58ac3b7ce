"""How many windows of a long text the encoder reads, and how they become one vector.

A window's weight is its length times exp(attention × relevance - decay × log(1 + position)). Its
relevance is the highest class score that a linear probe gives it, so small talk counts little.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import tensorflow as tf
from scipy import sparse, special

from rec_tag.contracts import Arrays, Context
from rec_tag.encoders.windows import WindowedEncoder, Windows
from rec_tag.models.classification import solvers
from rec_tag.models.classification.blend import fit_blend, out_of_fold_scores
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.vectors import centre_and_normalise
from rec_tag.progress import logger
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.folds import Fold, fold_numbers, held_out_folds, tested_rows

FOLDS = 5
ATTENTIONS, DECAYS = (0, 0.5, 1, 3), (0, 0.5, 1, -1)
# With too few long texts to learn from, a long one is taken for a short one among other talk.
MIN_LONG_TEXTS, DEFAULT_ATTENTION = 30, 3
RELEVANCE_SCALE = 4.0  # A typical training text's relevance, which gives ATTENTIONS a scale.
TUNING_ROWS = 4000

WINDOW_COUNTS = (1, 2, 4)  # Tried against reading them all.
TRIAL_ROWS, MIN_TESTED_ROWS = 1000, 500
MIN_SAVING = 0.2  # Of the encoder's work: for less, nothing is risked.
MAX_LOSS = 0.002  # Of half the Brier score, which is on the scale of accuracy.
_SCORES_AT_ONCE = 2**24


class WindowPooling:
    """Windows to a vector a text, [N, D]."""

    def __init__(self, fitted: Arrays) -> None:
        self.mean, self.probe = FrozenArray(fitted["mean"]), FrozenArray(fitted["probe"])
        self.settings = tuple(map(float, fitted["settings"]))

    def __call__(self, windows: Windows) -> tf.Tensor:
        relevance = _relevance(windows.vectors, self.mean.all, self.probe.all)
        return _pooled(windows, relevance, *self.settings)


def choose_window_count(
    context: Context,
    encoder: WindowedEncoder,
    train: Corpus,
    texts: np.ndarray,
    words: sparse.csr_array,
) -> int:
    """The fewest windows that, beside an SVM on `words`, lose nothing on a sample of the rows."""
    if len(train) < 2 * TRIAL_ROWS:  # The trial would be most of the work.
        return encoder.max_windows
    rows = context.rng("trial rows").permutation(len(train))[:TRIAL_ROWS]
    counts, sample = encoder.count_windows(texts[rows].tolist()), train.take(rows)
    tried = [
        n for n in WINDOW_COUNTS if np.minimum(counts, n).sum() < (1 - MIN_SAVING) * counts.sum()
    ]
    folds = held_out_folds(sample, FOLDS, context.rng("trial folds"))
    if not tried or len(tested_rows(folds)) < MIN_TESTED_ROWS:
        return encoder.max_windows

    windows, ones = encoder.encode_all(context, texts[rows].tolist()), np.ones(len(train.names))
    by_words = out_of_fold_scores(solvers.svm, words[rows], sample.classes, ones, folds)
    in_full = _losses(windows.mean().numpy(), sample, folds, by_words)
    for count in tried:
        lost = _losses(windows.first(count).mean().numpy(), sample, folds, by_words) - in_full
        if lost.mean() + lost.std() / np.sqrt(len(lost)) <= MAX_LOSS:
            tokens = replace(encoder, max_windows=count).max_tokens
            logger.info(f"Cross-validation shows no gain from encoding more than {tokens} tokens.")
            return count
    return encoder.max_windows


def fit_pooling(
    context: Context, windows: Windows, train: Corpus
) -> tuple[WindowPooling, np.ndarray]:
    """The pooling, and the training texts' vectors, each pooled by a probe that never saw it."""
    means = windows.mean().numpy()
    mean = means.mean(0)
    units = centre_and_normalise(means, mean).numpy()
    rows, vectors = windows.rows.numpy(), windows.vectors.numpy()
    is_long = np.bincount(rows) > 1

    relevance = np.zeros(len(rows), np.float32)
    fold_of = fold_numbers(train.groups, train.classes, FOLDS, context.rng("probe folds"))
    for fold in np.unique(fold_of[is_long]):
        probe = _probe(units[fold_of != fold], train.classes[fold_of != fold], len(train.names))
        chosen = np.flatnonzero((is_long & (fold_of == fold))[rows])
        for part in np.array_split(chosen, len(chosen) * probe.shape[1] // _SCORES_AT_ONCE + 1):
            relevance[part] = _relevance(vectors[part], mean, probe)

    def tune() -> Arrays:
        sample = context.rng("pooling rows").permutation(len(train))[:TUNING_ROWS]
        part = train.take(sample)
        folds = held_out_folds(part, FOLDS, context.rng("pooling folds"))
        if is_long[sample][tested_rows(folds)].sum() < MIN_LONG_TEXTS:
            return {"settings": np.array([DEFAULT_ATTENTION, 0])}
        losses = {
            each: _losses(_pooled(windows, relevance, *each).numpy()[sample], part, folds).mean()
            for each in product(ATTENTIONS, DECAYS)
        }
        return {"settings": np.array(min(losses, key=losses.__getitem__))}

    settings = context.frozen_on_refit("pooling", tune)["settings"]
    probe = _probe(units, train.classes, len(train.names))
    pooling = WindowPooling({"mean": mean, "probe": probe, "settings": settings})
    return pooling, _pooled(windows, relevance, *pooling.settings).numpy()


def _probe(units: np.ndarray, classes: np.ndarray, size: int) -> np.ndarray:
    """[D, C], scaled so that the highest score of a training text is about RELEVANCE_SCALE."""
    if len(np.unique(classes)) < 2:
        return np.zeros((units.shape[1], size), np.float32)
    weights = solvers.ridge(units, classes, np.ones(size, np.float32)).weights
    sample = units[:: len(units) // TRIAL_ROWS + 1]
    return weights * np.float32(RELEVANCE_SCALE / max((sample @ weights).max(1).mean(), 1e-6))


def _relevance(vectors: tf.Tensor, mean: tf.Tensor, probe: tf.Tensor) -> tf.Tensor:
    return tf.reduce_max(centre_and_normalise(vectors, mean) @ probe, axis=1)


def _pooled(windows: Windows, relevance: tf.Tensor, attention: float, decay: float) -> tf.Tensor:
    lateness = tf.math.log1p(tf.cast(windows.positions, tf.float32))
    return windows.mean(attention * relevance - decay * lateness)


def _losses(
    vectors: np.ndarray, corpus: Corpus, folds: list[Fold], *others: np.ndarray
) -> np.ndarray:
    """Half the Brier score of each test row, by ridge regression blended with `others`' scores."""
    ones, truth = np.ones(len(corpus.names), np.float32), corpus.classes[tested_rows(folds)]
    units = centre_and_normalise(vectors, vectors.mean(0)).numpy()
    scores = np.stack(
        [out_of_fold_scores(solvers.ridge, units, corpus.classes, ones, folds), *others]
    )
    errors = special.softmax(fit_blend(scores, truth, ones, biased=False).logits(scores), axis=1)
    errors[np.arange(len(truth)), truth] -= 1
    return (errors**2).sum(1) / 2
