"""`tagger` with --features: the columns' layer on top of the text's ranking."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from rec_tag import progress
from rec_tag.contracts import Context, Split
from rec_tag.models.parts.features.layer import FeatureLayer, fit_layer, scored_labels, wanted_rows
from rec_tag.ops.hashing import find_hashes
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.folds import fold_numbers
from rec_tag.tasks.documents.serving import FeatureFindings, TextBatch
from rec_tag.tasks.tagging.recipe import Ranking, TagScorer

FOLDS, ENOUGH_ROWS = 3, 3000  # Each fold trains the text model again.
_MARGIN = 1e-6


@dataclass
class FeatureScorer(TagScorer):
    base: TagScorer
    layer: FeatureLayer | None
    feature_findings: FeatureFindings | None

    reads_columns = True

    def __post_init__(self) -> None:
        self.net = self.base.net

    def is_calibrated(self) -> bool:
        return self.base.is_calibrated()

    def rank_batch(self, batch: TextBatch, k: int) -> Ranking:
        return self._with_columns(self.base.rank(batch.texts, k), batch.columns, k)

    def rank_rows(self, context: Context, data: Corpus, k: int) -> Ranking:
        by_text = self.base.rank_all(context, data.texts, k)
        tags, scores, _ = self._with_columns(by_text, data.documents.features, k)
        return Ranking(np.asarray(tags), np.asarray(scores))

    def _with_columns(self, by_text: Ranking, columns: Mapping[str, tf.Tensor], k: int) -> Ranking:
        """The layer's tags are ranked anew, beside the others that the text has."""
        if self.layer is None:
            return by_text
        labels = self.layer.labels.astype(np.int32)
        own = tf.sigmoid(self.layer(_logits(by_text, labels), columns))
        is_other = (_places(by_text.tags, labels) == len(labels)) & (by_text.tags >= 0)
        tags = tf.concat([tf.broadcast_to(labels, tf.shape(own)), by_text.tags], axis=1)
        best, places = tf.math.top_k(tf.concat([own, tf.where(is_other, by_text.scores, -1)], 1), k)
        tags = tf.where(best >= 0, tf.gather(tags, places, batch_dims=1), -1)
        return Ranking(tags, tf.maximum(best, 0))


def with_features(
    context: Context,
    split: Split[Corpus],
    base: TagScorer,
    fit_text: Callable[[Context, Split[Corpus]], TagScorer],
    max_tags: int,
) -> FeatureScorer:
    """`fit_text` is called on folds of the training rows, to score the others as new texts."""
    train, labels = split.train, scored_labels(split.train)
    fold_of = fold_numbers(train.groups, train.classes, FOLDS, context.rng("feature folds"))
    rows, logits = np.empty(0, int), np.empty((0, len(labels)), np.float32)
    for number in range(FOLDS) if len(np.unique(fold_of)) == FOLDS else ():
        progress.logger.info(f"Scoring fold {number + 1} of the texts, to learn from --features.")
        fold = context.within(f"feature fold {number + 1}")
        test = np.flatnonzero(fold_of == number)
        test = fold.rng("rows").permutation(test)[: wanted_rows(train) - len(rows)]
        with progress.hidden():
            scorer = fit_text(fold, Split(train.take(fold_of != number), split.valid))
        ranking = scorer.rank_all(fold, train.texts[test], min(max_tags, len(train.names)))
        rows, logits = np.append(rows, test), np.vstack([logits, _logits(ranking, labels)])
        if len(rows) >= min(ENOUGH_ROWS, wanted_rows(train)):
            break
    return FeatureScorer(base, *fit_layer(context, train.take(rows), labels, logits))


def _logits(ranking: Ranking, labels: np.ndarray) -> tf.Tensor:
    """[B, labels]. A tag that isn't listed counts as the list's last."""
    scores, width = tf.convert_to_tensor(ranking.scores), len(labels) + 1
    rows = tf.shape(scores)[0]
    cells = tf.range(rows)[:, None] * width + _places(ranking.tags, labels)
    listed = tf.reshape(tf.math.unsorted_segment_max(scores, cells, rows * width), [rows, width])
    scores = tf.maximum(listed[:, :-1], scores[:, -1:])
    return tf.math.log(scores + _MARGIN) - tf.math.log(1 + _MARGIN - scores)


def _places(tags: tf.Tensor, labels: np.ndarray) -> tf.Tensor:
    """Each tag's place among `labels`, or their count if it has none."""
    places = find_hashes(tf.constant(labels, tf.int32), tf.cast(tags, tf.int32))
    return tf.where(places >= 0, places, len(labels))
