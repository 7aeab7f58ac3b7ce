"""The signatures of a saved click model."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from rec_tag import ops
from rec_tag.data.clicks.click_log import TEXT_FIELDS
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.items import SEPARATOR, category_keys
from rec_tag.tasks.click.retrieval.candidates import Filters, allowed_items, best_distinct
from rec_tag.tasks.click.retrieval.graph import (
    PADDING_SCORE,
    CatalogueGraph,
    latest,
    no_filters,
    present,
    stacked,
)
from rec_tag.tasks.click.signals.covisits import covisit_cosines

COVISIT_WEIGHT = 2.0  # In `similar`, against the cosine of the titles.

Outputs = dict[str, "tf.Tensor"]


class ClickSignatures:
    """Most take padded lists [B, H], and have a twin that takes each row as one string [B].

    TF Serving's batching pads lists with another request's values, so it needs those twins.
    """

    def __init__(self, graph: CatalogueGraph) -> None:
        self.graph, self.scorer, self.state = graph, graph.scorer, graph.state

    def traced(self) -> dict[str, Any]:
        texts, lists, times = (tf.string, [None]), (tf.string, [None, None]), (tf.float64, [None])
        vectors = (tf.float32, [None, None, self.graph.dimensions])

        def trace(method: Callable[..., Outputs], **inputs: tuple[tf.DType, list]) -> Any:
            specs = [tf.TensorSpec(shape, dtype, name) for name, (dtype, shape) in inputs.items()]
            return tf.function(method, specs, autograph=False).get_concrete_function()

        def joined(signature: Callable[..., Outputs]) -> Any:
            def call(history: tf.Tensor, candidates: tf.Tensor) -> Outputs:
                return signature(_split(history), _split(candidates))

            return trace(call, history=texts, candidates=texts)

        titles = trace(self.score_titles, history=lists, candidates=lists)
        ids = trace(self.score_ids, history=lists, candidates=lists)
        recommend = trace(self.recommend, history=lists)
        filters = {"exclude": texts, "category": texts, "at": times, "max_age": times}
        signatures = {
            "serving_default": titles,
            "score_titles_joined": joined(titles),
            "encode": trace(self.encode, **dict.fromkeys(TEXT_FIELDS, texts)),
            "score_vectors": trace(self.score_vectors, history=vectors, candidates=vectors),
            "score_ids": ids,
            "score_joined": joined(ids),
            "recommend": recommend,
            "recommend_joined": trace(lambda history: recommend(_split(history)), history=texts),
            "recommend_filtered": trace(self.recommend_filtered, history=texts, **filters),
            "similar": trace(self.similar, item=texts),
            "explain": trace(self.explain, history=texts, item=texts),
        }
        if self.scorer.count_weights is not None:
            inputs = {"history": texts, "candidates": texts, "at": times}
            signatures["score_counts"] = trace(self.score_counts, **inputs)
        return signatures

    def score_titles(self, history: tf.Tensor, candidates: tf.Tensor) -> Outputs:
        count = self.scorer.history
        clicks = latest(history, tf.strings.strip(history) != "", count, "")
        titles = tf.concat([clicks, candidates], axis=1)
        flat = tf.reshape(titles, [-1])
        unknown = tf.fill(tf.shape(flat), "")
        vectors = self.encode(flat, unknown, unknown, unknown)["vectors"]
        vectors = tf.reshape(vectors, [*tf.unstack(tf.shape(titles)), self.graph.dimensions])
        return {"scores": self.graph.score_vectors(vectors[:, :count], vectors[:, count:])}

    def encode(
        self, title: tf.Tensor, category: tf.Tensor, subcategory: tf.Tensor, abstract: tf.Tensor
    ) -> Outputs:
        items = dict(zip(TEXT_FIELDS, (title, category, subcategory, abstract), strict=True))
        return {"vectors": self.scorer.vectors(items, self.scorer.titles.encoder)}

    def score_vectors(self, history: tf.Tensor, candidates: tf.Tensor) -> Outputs:
        clicks = latest(history, present(history), self.scorer.history, 0.0)
        return {"scores": self.graph.score_vectors(clicks, candidates)}

    def score_ids(self, history: tf.Tensor, candidates: tf.Tensor) -> Outputs:
        clicks, rows = state.find(self.state, history), state.find(self.state, candidates)
        scores = self.graph.score_rows(clicks, rows)
        if self.scorer.count_weights is not None:
            added = self._count_scores(clicks, rows, _now(history))
            scores = tf.where(scores > PADDING_SCORE, scores + added, scores)
        return {"scores": scores, "known": rows != PAD}

    def score_counts(self, history: tf.Tensor, candidates: tf.Tensor, at: tf.Tensor) -> Outputs:
        """What the counted events add to `score_vectors`; 0 for an unknown id."""
        clicks, rows = (state.find(self.state, _split(ids)) for ids in (history, candidates))
        return {"scores": self._count_scores(clicks, rows, tf.where(at == 0, _now(at), at))}

    def recommend(self, history: tf.Tensor) -> Outputs:
        return self._recommend(state.find(self.state, history), no_filters(_now(history)))

    def recommend_filtered(
        self,
        history: tf.Tensor,
        exclude: tf.Tensor,
        category: tf.Tensor,
        at: tf.Tensor,
        max_age: tf.Tensor,
    ) -> Outputs:
        """Empty strings and zeros filter nothing; an `at` of 0 is now."""
        clicks, excluded = (state.find(self.state, _split(ids)) for ids in (history, exclude))
        at = tf.where(at == 0, _now(at), at)
        earliest = tf.where(max_age > 0, at - max_age, np.float64(-np.inf))
        return self._recommend(clicks, Filters(excluded, at, earliest, category_keys(category)))

    def similar(self, item: tf.Tensor) -> Outputs:
        """Available items by the cosine of their titles to this one's, and by their co-visits."""
        rows, size = _never_empty(state.find(self.state, item)), tf.size(self.state["keys"])
        # Zeros after the title's vector, since slicing the catalogue's vectors would copy them.
        in_title = np.arange(self.graph.dimensions) < self.scorer.titles.encoder.dimensions
        title = self.graph.vectors(rows) * in_title.astype(np.float32)
        query = tf.math.divide_no_nan(title, tf.reduce_sum(title**2, axis=1, keepdims=True))
        scores = state.products(self.state, query)
        weights = ops.CooBatch.listed(rows[:, None], 1.0)
        covisits = covisit_cosines(self.state, weights.valued(weights.values[:, None]))
        scores += COVISIT_WEIGHT * covisits.valued(covisits.values[:, 0]).dense(size)

        allowed = (
            allowed_items(self.state, *no_filters(_now(rows[:1]))[1:]) & (rows != PAD)[:, None]
        )
        allowed &= state.gather(self.state, "titles", rows)[:, None] != self.state["titles"]
        best = best_distinct(self.state, tf.where(allowed, scores, -np.inf), self.graph.top_k)
        return self._listed(*best, tf.size(item))

    def explain(self, history: tf.Tensor, item: tf.Tensor) -> Outputs:
        """An item's `score` in `recommend`, and how much each of the `signals` adds to it.

        That is the fall in the score when the signal's features are those of the mean candidate.
        """
        clicks, given = state.find(self.state, _split(history)), state.find(self.state, item)
        clicks, given = _never_empty(clicks), _never_empty(given)
        rows, features = self.graph.candidates(clicks, given[:, None], no_filters(_now(given)))
        is_candidate = rows != PAD
        counts = tf.math.count_nonzero(is_candidate, axis=1, keepdims=True, dtype=tf.float32)

        def averaged(values: tf.Tensor) -> tf.Tensor:
            mean = tf.math.divide_no_nan(tf.reduce_sum(values, axis=1, keepdims=True), counts)
            return tf.concat([mean, values[:, 1:]], axis=1)

        variants = [features] + [
            features | {signal.name: tf.nest.map_structure(averaged, features[signal.name])}
            for signal in self.graph.signals
        ]
        scores = self.scorer.ranker(
            tf.concat([*map(stacked, variants)], axis=0), tf.tile(is_candidate, [len(variants), 1])
        )
        scores = tf.transpose(tf.reshape(scores[:, 0], [len(variants), -1]))[: tf.size(item)]
        return {"score": scores[:, 0], "signals": scores[:, :1] - scores[:, 1:]}

    def _recommend(self, history: tf.Tensor, filters: Filters) -> Outputs:
        clicks, filters = _never_empty(history), Filters(*map(_never_empty, filters))
        rows, features = self.graph.candidates(clicks, clicks[:, :0], filters)
        scores = self.scorer.ranker(stacked(features), rows != PAD)
        scores = tf.where(rows != PAD, scores, PADDING_SCORE)
        count = tf.minimum(self.graph.top_k, tf.size(self.state["keys"]))
        scores, best = tf.math.top_k(scores, count)
        return self._listed(tf.gather(rows, best, batch_dims=1), scores, tf.shape(history)[0])

    def _listed(self, rows: tf.Tensor, scores: tf.Tensor, size: tf.Tensor) -> Outputs:
        items = tf.where(rows != PAD, state.gather(self.state, "ids", rows), "")
        return {
            "items": items[:size],
            "scores": tf.where(rows != PAD, scores, PADDING_SCORE)[:size],
        }

    def _count_scores(self, history: tf.Tensor, rows: tf.Tensor, at: tf.Tensor) -> tf.Tensor:
        terms = stacked(self.graph.count_terms(history, rows, at))
        return tf.reduce_sum(terms * self.scorer.count_weights, axis=2)


def _split(joined: tf.Tensor) -> tf.Tensor:
    """[B] to [B, the most in a row], padded with empty strings."""
    return tf.strings.split(joined, SEPARATOR).to_tensor()


def _now(batch: tf.Tensor) -> tf.Tensor:
    """[B]: the clock is read at each request, so items appear and expire between refreshes."""
    return tf.fill(tf.shape(batch)[:1], tf.timestamp())


def _never_empty(batch: tf.Tensor) -> tf.Tensor:
    """Not every op takes an empty batch, so one gets a row, whose answer is dropped."""
    extra = tf.cast(tf.shape(batch)[0] == 0, tf.int32)
    return tf.pad(batch, [[0, extra]] + [[0, 0]] * (batch.shape.rank - 1))
