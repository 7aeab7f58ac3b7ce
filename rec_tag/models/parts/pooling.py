"""One vector for a text of any length: a weighted mean of the vectors of its windows."""

from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.contracts import Arrays, Context
from rec_tag.encoders.windows import WindowedEncoder, Windows
from rec_tag.models.parts.ridge import fit_ridge
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.vectors import centre_and_normalise, coarse_mean
from rec_tag.tasks.documents.folds import fold_numbers

# The first attention suits a short message among other talk, and the second a text that keeps to
# its subject. With too few long texts to tell which they are, the first is taken.
ATTENTIONS, MIN_LONG_TEXTS = (12.0, 2.0), 30
DECAY = 0.5
PROBE_TEXTS, PROBE_LABELS, FOLDS = 4000, 200, 5
_TEXTS_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False)
class WindowPooling:
    """A window's weight is its length × exp(`attention` × relevance) / (1 + position) ** DECAY.

    Relevance is the highest score that a linear probe gives any label, if it sees only that
    window. So a greeting or a signature counts for little, wherever it stands.
    """

    encoder: WindowedEncoder
    mean: FrozenArray  # [D]
    probe: FrozenArray  # [D, labels], scaled so that a typical text's relevance is 1.
    attention: float = ATTENTIONS[0]

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """[B] to [B, D]."""
        return self.pool(self.encoder(texts))

    def encode_all(self, context: Context, texts: np.ndarray) -> np.ndarray:
        """The same for many texts, through the vector cache."""
        parts = np.split(texts, range(_TEXTS_AT_ONCE, len(texts), _TEXTS_AT_ONCE))
        return np.vstack([self.pool(self.encoder.encode_all(context, list(p))) for p in parts])

    def pool(self, windows: Windows) -> tf.Tensor:
        scores = centre_and_normalise(windows.vectors, self.mean.all) @ self.probe.all
        lateness = tf.math.log1p(tf.cast(windows.positions, tf.float32))
        return windows.mean(self.attention * tf.reduce_max(scores, axis=1) - DECAY * lateness)


def fit_pooling(
    context: Context,
    encoder: WindowedEncoder,
    texts: np.ndarray,
    labels: sparse.csr_array,
    groups: np.ndarray,
    min_label_rows: int = 10,
) -> tuple[WindowPooling, np.ndarray]:
    """The pooling, and the vectors [N, D] of `texts`, each pooled by a probe that never saw it.

    Args:
        context: Gives the cached vectors.
        encoder: Splits and encodes the texts.
        texts: [N] training texts.
        labels: [N, labels], their tags or classes.
        groups: [N], as `Corpus.groups`.
        min_label_rows: The probe leaves rarer labels out. Their weights would show their texts.
    """
    rng = context.rng("probe")
    fold_of = fold_numbers(groups, np.zeros(len(texts), int), FOLDS, rng)
    sample = rng.permutation(len(texts))[:PROBE_TEXTS]
    windows = encoder.encode_all(context, texts[sample].tolist())
    means, targets = windows.mean().numpy(), frequent_labels(labels[sample], min_label_rows)
    mean = FrozenArray(coarse_mean(means))
    units = centre_and_normalise(means, mean.all).numpy()

    def fitted_on(rows: np.ndarray | slice) -> WindowPooling:
        is_needed = encoder.max_windows > 1 and targets[rows].nnz
        probe = _probe(units[rows], targets[rows]) if is_needed else np.zeros((len(mean), 1))
        return WindowPooling(encoder, mean, FrozenArray(probe))

    by_fold = {fold: fitted_on(fold_of[sample] != fold) for fold in np.unique(fold_of)}
    found = context.frozen_on_refit(
        "attention", lambda: _best_attention(by_fold, fold_of[sample], windows, targets)
    )
    attention = float(found["attention"])
    vectors = np.empty((len(texts), len(mean)), np.float32)
    for fold, pooling in by_fold.items():
        rows = fold_of == fold
        vectors[rows] = replace(pooling, attention=attention).encode_all(context, texts[rows])
    return replace(fitted_on(slice(None)), attention=attention), vectors


def frequent_labels(labels: sparse.csr_array, least: int) -> sparse.csr_array:
    """The columns of up to PROBE_LABELS labels, each of which has at `least` so many rows."""
    counts = labels.sum(0)
    commonest = np.argsort(-counts, kind="stable")[:PROBE_LABELS]
    return labels[:, commonest[counts[commonest] >= least]]


def _probe(units: np.ndarray, targets: sparse.csr_array) -> np.ndarray:
    weights = fit_ridge(units, targets, alpha=1).weights
    return weights / max((units @ weights).max(1).mean(), 1e-3)


def _best_attention(
    by_fold: dict[int, WindowPooling],
    fold_of: np.ndarray,
    windows: Windows,
    targets: sparse.csr_array,
) -> Arrays:
    """By the out-of-fold error of ridge regression from the pooled vectors to `targets`."""
    folds = np.unique(fold_of)
    if (
        np.count_nonzero(windows.positions == 1) < MIN_LONG_TEXTS
        or len(folds) < 2
        or not targets.nnz
    ):
        return {"attention": np.array(ATTENTIONS[0])}

    def error(attention: float) -> float:
        units = np.empty((len(fold_of), windows.vectors.shape[1]), np.float32)
        for fold in folds:
            pooling, rows = replace(by_fold[fold], attention=attention), fold_of == fold
            units[rows] = centre_and_normalise(pooling.pool(windows), pooling.mean.all).numpy()[
                rows
            ]
        total = 0.0
        for fold in folds:
            rows = fold_of == fold
            scores = fit_ridge(units[~rows], targets[~rows], alpha=1).scores(units[rows])
            total += np.sum((scores - targets[rows].toarray()) ** 2)
        return total

    return {"attention": np.array(min(ATTENTIONS, key=error))}
