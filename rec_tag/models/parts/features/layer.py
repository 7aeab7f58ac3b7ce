"""Fitting the layer that puts the columns on top of any text model, and running it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.contracts import Arrays, Context
from rec_tag.models.parts.features import assessment
from rec_tag.models.parts.features.encoding import ColumnEncoder
from rec_tag.models.parts.features.regression import Rows, Weights, fit_weights, tune_penalties
from rec_tag.ops.frozen import FrozenArray
from rec_tag.progress import logger
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.serving import FeatureFindings

MAX_LABELS = 200  # The rarer ones keep the text's scores.
MIN_ROWS, MAX_SCORES, MAX_WEIGHTS, MAX_VALUES = 20, 2_000_000, 500_000, 1000
# A column that is empty in fewer rows than this is emptied in copies of some, so that the model
# learns to do without it. In another, an empty cell may mean something.
MIN_EMPTY_SHARE, COPIED_SHARE = 0.05, 0.25


@dataclass(frozen=True)
class FeatureLayer:
    labels: np.ndarray  # The numbers of those that it scores, ascending.
    encoders: dict[str, ColumnEncoder]
    inputs: list[FrozenArray]  # For each column, [its inputs, labels].
    biases: FrozenArray
    scales: FrozenArray
    knows_empty_rows: bool  # If not, a row with no cell at all keeps the text's logits.

    def __call__(self, logits: tf.Tensor, columns: Mapping[str, tf.Tensor]) -> tf.Tensor:
        """The text's logits [B, labels], with what the columns add."""
        encoded = [encoder(columns[name]) for name, encoder in self.encoders.items()]
        absent = tf.stack([each.is_absent for each in encoded], axis=1)
        flags = tf.pad(tf.cast(absent, tf.float32), [[0, 0], [1, 0]], constant_values=1)
        shifts = logits * (flags @ self.scales.all[:, None]) + flags @ self.biases.all
        for each, weights in zip(encoded, self.inputs, strict=True):
            shifts += tf.sparse.sparse_dense_matmul(each.inputs, weights.all)
        applies = ~tf.reduce_all(absent, axis=1, keepdims=True) | self.knows_empty_rows
        return tf.where(applies, logits + shifts, logits)


type FittedFeatures = tuple[FeatureLayer | None, FeatureFindings | None]


def scored_labels(train: Corpus) -> np.ndarray:
    most = min(np.count_nonzero(train.counts), MAX_LABELS)
    return np.sort(np.argsort(-train.counts, kind="stable")[:most])


def wanted_rows(train: Corpus) -> int:
    return min(len(train), MAX_SCORES // max(len(scored_labels(train)), 1))


def fit_layer(
    context: Context,
    held_out: Corpus,
    labels: np.ndarray,
    logits: np.ndarray,
    class_weights: np.ndarray | None = None,
) -> FittedFeatures:
    """The layer, unless the columns add nothing to the text; and what each adds.

    Args:
        context: Gives the generators, and checkpoints the weights.
        held_out: Training rows.
        labels: From `scored_labels`.
        logits: [rows, labels], each from a text model that has not learned the row.
        class_weights: How much a row of each class counts. None for tags.
    """
    cells, targets = held_out.documents.features, held_out.labels[:, labels].toarray()
    most = int(np.clip(MAX_WEIGHTS // len(labels) // len(cells), 1, MAX_VALUES))
    encoders = {}
    for name in cells if len(held_out) >= MIN_ROWS else ():
        if (encoder := ColumnEncoder(cells[name], held_out.duplicates, targets, most)).size:
            encoders[name] = encoder
    if not encoders:
        logger.warning("Too few rows share a value of --features, so only the text is read.")
        return None, None
    rows = _rows(encoders, held_out, logits, targets, class_weights)

    @cache
    def penalties() -> np.ndarray:
        return tune_penalties(
            rows, [n for encoder in encoders.values() for n in encoder.block_sizes]
        )

    def assess() -> Arrays:
        names, rng = (list(encoders), list(cells)), context.rng("feature folds")
        return assessment.assess(rows, held_out.groups, penalties(), *names, rng)

    def fit() -> Arrays:
        copied = _with_emptied_copies(rows, context.rng("emptied cells"))
        return fit_weights(copied, penalties())._asdict()

    found = context.frozen_on_refit("gains of features", assess)
    gains = dict(zip(cells, found["gains"].tolist(), strict=True))
    findings = FeatureFindings(text=float(found["text"]), both=float(found["both"]), gains=gains)
    if not found["helps"]:
        return None, findings
    weights = Weights(**context.checkpointed("weights of features", fit))
    layer = FeatureLayer(
        labels,
        encoders,
        [FrozenArray(weights.inputs[rows.column_of == n]) for n in range(len(encoders))],
        FrozenArray(weights.biases),
        FrozenArray(weights.scales),
        bool(rows.absent.all(1).mean() >= MIN_EMPTY_SHARE),
    )
    return layer, findings


def _rows(
    encoders: dict[str, ColumnEncoder],
    corpus: Corpus,
    logits: np.ndarray,
    targets: np.ndarray,
    class_weights: np.ndarray | None,
) -> Rows:
    matrices, absent = [], []
    for name, encoder in encoders.items():
        inputs, is_absent = encoder(tf.constant(corpus.documents.features[name], tf.string))
        entries = inputs.values.numpy(), inputs.indices.numpy().T
        matrices.append(sparse.csr_array(entries, (len(corpus), encoder.size)))
        absent.append(is_absent.numpy())
    weights = np.ones(len(corpus)) if class_weights is None else class_weights[corpus.classes]
    return Rows(
        np.asarray(logits, np.float32),
        sparse.hstack(matrices, format="csr"),
        np.repeat(np.arange(len(encoders)), [encoder.size for encoder in encoders.values()]),
        np.stack(absent, axis=1),
        targets > 0,
        weights.astype(np.float32),
        one_label=class_weights is not None,
    )


def _with_emptied_copies(rows: Rows, rng: np.random.Generator) -> Rows:
    is_filled = rows.absent.mean(0) < MIN_EMPTY_SHARE
    count = round(COPIED_SHARE * len(rows)) if is_filled.any() else 0
    origins = np.append(np.arange(len(rows)), rng.permutation(len(rows))[:count])
    emptied = (rng.random((len(origins), len(is_filled))) < 0.5) & is_filled
    emptied[: len(rows)] = False
    return rows.take(origins).emptied(emptied)
