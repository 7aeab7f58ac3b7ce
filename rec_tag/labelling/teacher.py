"""Labelling a pool: which texts are on topic, and which labels they get."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from rec_tag.contracts import Context, Split
from rec_tag.encoders.loading import optional_encoder
from rec_tag.encoders.windows import WINDOW_TOKENS
from rec_tag.labelling.rows import LABELS, with_labels
from rec_tag.tasks.classification.task import MAX_SCORES
from rec_tag.tasks.documents import splitting
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import TaggingRecipe
from rec_tag.tasks.tagging.thresholds import apply_thresholds, tune_thresholds

NEIGHBOURS, OWN_SHARE = 10, 0.3  # A text's probabilities are mixed with its neighbours'.
OFF_TOPIC_QUANTILE = 0.02  # Of the labelled texts' cosines to the nearest other one.
MAX_COMPARED = 5000  # Labelled texts.


@dataclass(frozen=True)
class Teacher:
    context: Context
    recipe: Any  # A best default, with its encoder settled.
    pool: Corpus

    def labelled(self, name: str, train: Corpus) -> Corpus:
        """The pool's texts that are like those of `train`, labelled by a model of it alone."""
        context = self.context.within(name)
        rows = np.flatnonzero(self._is_on_topic(train))
        pool = self.pool.take(rows)
        if not len(rows):
            return with_labels(pool, train.names, rows, rows)
        if isinstance(self.recipe, TaggingRecipe):
            return self._tagged(context, train, pool)
        # Without fine-tuning, a classifier reads no validation rows.
        scorer, parts = self.recipe.fit(context, Split(train, train)), []
        for batch in gen_batches(len(pool), max(MAX_SCORES // len(train.names), 1)):
            scores = scorer.score_rows(context, pool.take(np.arange(len(pool))[batch]))
            parts.append(_largest(scores, LABELS))
        scores = sparse.vstack(parts, "csr")
        if self._neighbours is not None:
            around = normalize(self._neighbours[rows][:, rows], "l1") @ scores
            scores = OWN_SHARE * scores + (1 - OWN_SHARE) * around
        return with_labels(pool, train.names, scores.argmax(axis=1)[:, None], np.ones_like(rows))

    def _tagged(self, context: Context, train: Corpus, pool: Corpus) -> Corpus:
        """The teacher sets rows of its own aside, to tune how many tags a text keeps."""
        split = splitting.hold_out(train, splitting.VALID_SHARE, 0, stratified=False)
        scorer, k = self.recipe.fit(context, split), min(LABELS, len(train.names))
        ranking = scorer.rank_rows(context, split.valid, k)
        tuned = tune_thresholds(self.recipe, ranking, split.valid.labels, scorer.is_calibrated())
        tags, _, kept = apply_thresholds(scorer.rank_rows(context, pool, k), pool.contents, tuned)
        return with_labels(pool, train.names, np.asarray(tags), np.asarray(kept))

    def _is_on_topic(self, train: Corpus) -> np.ndarray:
        """[pool] mask of those as near to a labelled text as those are to each other."""
        if self._vectors is None:
            return np.ones(len(self.pool), bool)
        distinct = train.take(np.unique(train.groups, return_index=True)[1])
        sample = self._encoded(distinct.sample(MAX_COMPARED, self.context.rng("compared")))
        mean = sample.mean(0)
        labelled, pool = normalize(sample - mean), normalize(self._vectors - mean)
        among = labelled @ labelled.T
        np.fill_diagonal(among, -1)
        nearest = [(pool[rows] @ labelled.T).max(1) for rows in gen_batches(len(pool), 1000)]
        return np.concatenate(nearest) >= np.quantile(among.max(1), OFF_TOPIC_QUANTILE)

    @cached_property
    def _neighbours(self) -> sparse.csr_array | None:
        """[pool, pool]: the cosines of each text's nearest, itself among them."""
        if self._vectors is None:
            return None
        units = normalize(self._vectors - self._vectors.mean(0))
        batches = gen_batches(len(units), 500)
        parts = [_largest(np.maximum(units[rows] @ units.T, 0), NEIGHBOURS) for rows in batches]
        return sparse.vstack(parts, "csr")

    @cached_property
    def _vectors(self) -> np.ndarray | None:
        return None if self._encoder is None else self._encoded(self.pool)

    @cached_property
    def _encoder(self) -> Any:
        return optional_encoder(self.recipe.encoder, WINDOW_TOKENS, self.pool.texts.tolist())

    def _encoded(self, rows: Corpus) -> np.ndarray:
        return self.context.vectors(self._encoder, rows.texts.tolist())


def _largest(values: np.ndarray, count: int) -> sparse.csr_array:
    """Only so many cells of each row."""
    count = min(count, values.shape[1])
    columns = np.argpartition(values, -count)[:, -count:]
    cells = np.take_along_axis(values, columns, 1).ravel()
    starts = np.arange(len(values) + 1) * count
    return sparse.csr_array((cells, columns.ravel(), starts), values.shape)
