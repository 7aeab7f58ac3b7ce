"""One vector for a text of any length: a weighted mean of the vectors of its windows."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.contracts import Context
from rec_tag.encoders.windows import WindowedEncoder, Windows
from rec_tag.models.parts.ridge import fit_ridge
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.vectors import centre_and_normalise, coarse_mean
from rec_tag.tasks.documents.folds import fold_numbers

SHARPNESS, DECAY = 2.0, 0.5
PROBE_TEXTS, PROBE_LABELS, FOLDS = 4000, 200, 5
MIN_LABEL_ROWS = 10  # The probe's weights for a rarer label would give its texts away.
_TEXTS_AT_ONCE = 50_000


@dataclass(frozen=True, eq=False)
class WindowPooling:
    """A window's weight is its length × relevance ** SHARPNESS / (1 + position) ** DECAY.

    Relevance is how far a linear probe's scores for the labels are from their means, if it sees
    only that window. So a greeting or a signature counts for little, wherever it stands.
    """

    encoder: WindowedEncoder
    mean: FrozenArray  # [D]
    probe: FrozenArray  # [D, labels]

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """[B] to [B, D]."""
        return self.pool(self.encoder(texts))

    def encode_all(self, context: Context, texts: np.ndarray) -> np.ndarray:
        """The same for many texts, through the vector cache."""
        parts = np.split(texts, range(_TEXTS_AT_ONCE, len(texts), _TEXTS_AT_ONCE))
        return np.vstack([self.pool(self.encoder.encode_all(context, list(p))) for p in parts])

    def pool(self, windows: Windows) -> tf.Tensor:
        scores = centre_and_normalise(windows.vectors, self.mean.all) @ self.probe.all
        log_relevance = tf.math.log(tf.reduce_sum(scores**2, axis=1) + 1e-4) / 2
        lateness = tf.math.log1p(tf.cast(windows.positions, tf.float32))
        return windows.mean(SHARPNESS * log_relevance - DECAY * lateness)


def fit_pooling(
    context: Context,
    encoder: WindowedEncoder,
    texts: np.ndarray,
    labels: sparse.csr_array,
    groups: np.ndarray,
) -> tuple[WindowPooling, np.ndarray]:
    """The pooling, and the vectors [N, D] of `texts`, each pooled by a probe that never saw it.

    Args:
        context: Gives the cached vectors.
        encoder: Splits and encodes the texts.
        texts: [N] training texts.
        labels: [N, labels], their tags or classes.
        groups: [N], as `Corpus.groups`.
    """
    rng = context.rng("probe")
    sample = rng.permutation(len(texts))[:PROBE_TEXTS]
    means = encoder.encode_all(context, texts[sample].tolist()).mean().numpy()
    mean = FrozenArray(coarse_mean(means))
    units = centre_and_normalise(means, mean.all).numpy()
    targets = frequent_labels(labels[sample], MIN_LABEL_ROWS)

    def fitted_on(rows: np.ndarray) -> WindowPooling:
        probe = np.zeros((len(mean), 1))
        if encoder.max_windows > 1 and rows.any() and targets.nnz:
            probe = fit_ridge(units[rows], targets[rows], alpha=1).weights
        return WindowPooling(encoder, mean, FrozenArray(probe))

    vectors = np.empty((len(texts), len(mean)), np.float32)
    fold_of = fold_numbers(groups, np.zeros(len(texts), int), FOLDS, rng)
    for fold in np.unique(fold_of):
        held_out = fold_of == fold
        vectors[held_out] = fitted_on(~held_out[sample]).encode_all(context, texts[held_out])
    return fitted_on(np.ones(len(sample), bool)), vectors


def frequent_labels(labels: sparse.csr_array, least: int) -> sparse.csr_array:
    """The columns of up to PROBE_LABELS labels, each of which has at `least` so many rows."""
    counts = labels.sum(0)
    commonest = np.argsort(-counts, kind="stable")[:PROBE_LABELS]
    return labels[:, commonest[counts[commonest] >= least]]
