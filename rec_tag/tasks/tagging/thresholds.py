"""How many of its ranked tags a text keeps.

A tag is kept if it reaches `threshold` or is among the first `min_tags`. With no threshold, the
model's own count decides.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rec_tag import text
from rec_tag.contracts import Metadata
from rec_tag.lazy import tf
from rec_tag.metrics.tagging import PrecisionRecallCurve, find_hits
from rec_tag.progress import logger
from rec_tag.tasks.tagging.min_precision import precise_threshold
from rec_tag.tasks.tagging.recipe import Ranking, TagOptions

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def tune_threshold(options: TagOptions, ranking: Ranking, truth: csr_array) -> Metadata:
    """From the ranking of the validation rows."""
    if options.threshold is not None:
        return {"threshold": options.threshold, "min_tags": 0}
    if options.min_precision is None and ranking.kept is not None:
        return {"threshold": None, "min_tags": 0}

    hits, sizes = find_hits(ranking.tags, truth), np.diff(truth.indptr)
    if options.min_precision is None:
        threshold = PrecisionRecallCurve.of(ranking.scores, hits, sizes, keep=1).best_f1()
        logger.info(f"Keeping the best tag, and others from a score of {threshold:.3f}.")
        return {"threshold": threshold, "min_tags": 1}
    threshold = precise_threshold(ranking.scores, hits, sizes, options.min_precision)
    return {"threshold": threshold, "min_tags": 0}


def apply_threshold(ranking: Ranking, texts: tf.Tensor, tuned: Metadata) -> Ranking:
    """The ranking with its `kept` filled in. A blank text gets no tag."""

    tags, scores, kept = ranking
    if tuned["threshold"] is not None:
        kept = tf.maximum(_count(scores >= tuned["threshold"]), tuned["min_tags"])
    given = ~text.is_blank(texts)[:, None] & (tags >= 0)
    return Ranking(
        tf.where(given, tags, -1), tf.where(given, scores, 0.0), tf.minimum(kept, _count(given))
    )


def _count(flags: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(flags, tf.int32), axis=1)
