"""How many of its ranked tags a text keeps."""

from __future__ import annotations

from typing import TypedDict

import numpy as np
import scipy

from rec_tag import text
from rec_tag.lazy import tf
from rec_tag.metrics.tagging import DEPTH, PrecisionRecallCurve, find_hits
from rec_tag.progress import logger
from rec_tag.tasks.documents.min_precision import precise_threshold
from rec_tag.tasks.tagging.platt import fit_platt
from rec_tag.tasks.tagging.recipe import Ranking, TagOptions

SMOOTHED_BELOW = 1000  # On fewer validation rows, the best threshold is mostly luck.
OFF_TOPIC_COST = 0.001  # The micro-F1 that is given up to leave texts on other subjects untagged.


class Thresholds(TypedDict):
    """A text whose best score reaches `best_tag_threshold` keeps that tag, and others keep none.

    Its further tags must reach `threshold`. If that is None, the model's own count decides.
    """

    threshold: float | None
    best_tag_threshold: float


def tune_thresholds(
    options: TagOptions,
    ranking: Ranking,
    truth: scipy.sparse.csr_array,
    is_calibrated: bool = False,
) -> Thresholds:
    """From the ranking of the validation rows, of which some may rightly have no tag."""
    if options.threshold is not None:
        return Thresholds(threshold=options.threshold, best_tag_threshold=options.threshold)
    tags, scores, kept = ranking
    hits, sizes = find_hits(tags, truth), np.diff(truth.indptr)
    if options.min_precision is not None:
        threshold = precise_threshold(scores, hits, options.min_precision)
        return Thresholds(threshold=threshold, best_tag_threshold=threshold)

    if kept is not None:
        floor = 0.0 if sizes.all() else _best_tag_threshold(scores[:, 0], hits, kept, sizes)
        return Thresholds(threshold=None, best_tag_threshold=floor)
    if not hits.any():
        logger.warning("No validation row got a right tag, so the threshold is simply 0.5.")
        return Thresholds(threshold=0.5, best_tag_threshold=0.0 if sizes.all() else 0.5)
    if len(hits) < SMOOTHED_BELOW:
        # Calibrated scores rest on all the training rows, which are many more.
        hits = scores if is_calibrated else _smoothed(scores, hits, tags >= 0)
    threshold = PrecisionRecallCurve.of(scores, hits, sizes, keep_best=True).best_f1()
    kept = np.maximum((scores >= threshold).sum(1), 1)
    floor = _best_tag_threshold(scores[:, 0], hits, kept, sizes)
    logger.info(
        f"A text gets tags if its best score is at least {floor:.3f}, and then also keeps the "
        f"others from {threshold:.3f}."
    )
    return Thresholds(threshold=threshold, best_tag_threshold=floor)


def apply_thresholds(ranking: Ranking, texts: tf.Tensor, tuned: Thresholds) -> Ranking:
    """The ranking with its `kept` filled in. A text with no word keeps no tag."""
    tags, scores, kept = ranking
    if tuned["threshold"] is not None:
        kept = tf.maximum(_count(scores >= tuned["threshold"]), 1)
    is_tagged = ~text.has_no_word(texts) & (scores[:, 0] >= tuned["best_tag_threshold"])
    given = ~text.is_blank(texts)[:, None] & (tags >= 0)
    kept = tf.where(is_tagged, tf.minimum(kept, _count(given)), 0)
    return Ranking(tf.where(given, tags, -1), tf.where(given, scores, 0.0), kept)


def _best_tag_threshold(
    best_scores: np.ndarray, hits: np.ndarray, kept: np.ndarray, sizes: np.ndarray
) -> float:
    """The best score below which texts should lose their `kept` tags, for the highest micro-F1.

    `set_f1` can't judge this: its precision leaves out the rows that keep nothing.
    """
    right = (hits * (np.arange(hits.shape[1]) < kept[:, None])).sum(1)
    levels, level_of = np.unique(best_scores, return_inverse=True)
    right, given = (np.bincount(level_of, part)[::-1].cumsum()[::-1] for part in (right, kept))
    between = (levels + np.append(0, levels[:-1])) / 2
    f1 = 2 * right / np.maximum(given + sizes.sum(), 1)
    best = between[np.argmax(f1)]
    if not sizes.all():
        return float(best)
    # No row shows what should go untagged, so the threshold is as high as costs next to nothing.
    return float(max(best, min(levels[f1 >= f1.max() - OFF_TOPIC_COST][-1], 0.5)))


def _smoothed(scores: np.ndarray, hits: np.ndarray, is_given: np.ndarray) -> np.ndarray:
    """Each tag's probability of being right, by Platt scaling, to stand in for `hits`."""
    fitted = is_given & (np.arange(hits.shape[1]) < DEPTH)
    if hits[fitted].all() or not hits[fitted].any():
        return hits
    logits = scipy.special.logit(np.clip(scores.astype(np.float64), 1e-4, 1 - 1e-4))
    logits = (logits - logits[fitted].mean()) / (logits[fitted].std() or 1)
    slope, shift = fit_platt(logits[fitted], hits[fitted], penalty=0.01)
    return scipy.special.expit(slope * logits + shift) * is_given


def _count(flags: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(flags, tf.int32), axis=1)
