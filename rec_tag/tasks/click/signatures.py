"""The signatures of a saved click model."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from rec_tag.data.clicks.attributes import CATEGORY
from rec_tag.data.clicks.click_log import TEXT_FIELDS
from rec_tag.data.clicks.history import SEPARATOR
from rec_tag.data.clicks.kinds import PLAIN
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.retrieval.conditions import read_limits, read_numbers, within_limits
from rec_tag.tasks.click.retrieval.filters import Filters
from rec_tag.tasks.click.retrieval.graph import (
    PADDING_SCORE,
    CatalogueGraph,
    present,
)
from rec_tag.tasks.click.setup import EXCLUDE, SEEN
from rec_tag.tasks.click.signals.history import History, latest

Outputs = dict[str, "tf.Tensor"]


class ClickSignatures:
    """Most take padded lists [B, H], and have a twin that takes each row as one string [B].

    TF Serving's batching pads lists with another request's values, so it needs those twins.
    """

    def __init__(self, graph: CatalogueGraph) -> None:
        self.graph, self.scorer, self.state = graph, graph.scorer, graph.state
        self.setup = graph.setup
        history, _, filters, flag = graph.candidates.input_signature
        self._list = tf.function(self._ranked, [history, filters, flag], autograph=False)

    def traced(self) -> dict[str, Any]:
        texts, lists, times = (tf.string, [None]), (tf.string, [None, None]), (tf.float64, [None])
        vectors = (tf.float32, [None, None, self.graph.dimensions])

        def trace(method: Callable[..., Outputs], **inputs: tuple[tf.DType, list]) -> Any:
            order = inspect.signature(method).parameters
            specs = [tf.TensorSpec(inputs[name][1], inputs[name][0], name) for name in order]
            return tf.function(method, specs, autograph=False).get_concrete_function()

        def joined(signature: Callable[..., Outputs]) -> Any:
            def call(history: tf.Tensor, candidates: tf.Tensor) -> Outputs:
                return signature(_split(history), _split(candidates))

            return trace(call, history=texts, candidates=texts)

        ids = trace(self.score_ids, history=lists, candidates=lists)
        recommend = trace(self.recommend, history=lists)
        filters = {"exclude": texts, "at": times, "max_age": times}
        rules = {"where": texts, "max_per": texts}
        events = dict.fromkeys(("history", "times", "kinds", "seen"), texts)
        signatures = {
            "serving_default": ids,
            "encode": trace(self.encode, **dict.fromkeys(TEXT_FIELDS, texts)),
            "score_vectors": trace(self.score_vectors, history=vectors, candidates=vectors),
            "score_ids": ids,
            "score_joined": joined(ids),
            "recommend": recommend,
            "recommend_joined": trace(lambda history: recommend(_split(history)), history=texts),
            "recommend_filtered": trace(
                self.recommend_filtered, history=texts, category=texts, **filters
            ),
            "recommend_query": trace(self.recommend_query, **events, **filters, **rules),
            "similar": trace(self.similar, item=texts),
            "similar_query": trace(self.similar_query, item=texts, **rules),
            "explain": trace(self.explain, history=texts, item=texts),
        }
        if self.setup.title_dimensions:
            titles = trace(self.score_titles, history=lists, candidates=lists)
            signatures |= {"serving_default": titles, "score_titles_joined": joined(titles)}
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
        return {"vectors": self.scorer.encode(items)}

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
        clicks = History.plain(state.find(self.state, history))
        return self._list(clicks, Filters.none(_now(history), self.setup), False)

    def recommend_filtered(
        self,
        history: tf.Tensor,
        exclude: tf.Tensor,
        category: tf.Tensor,
        at: tf.Tensor,
        max_age: tf.Tensor,
    ) -> Outputs:
        """Empty strings and zeros filter nothing; an `at` of 0 is now."""
        category = tf.strings.strip(tf.strings.regex_replace(category, r"\s+", " "))
        where = tf.where(category == "", "", f"{CATEGORY}=" + category)
        filters = self._filters(exclude, at, max_age)._replace(where=where)
        return self._list(History.plain(state.find(self.state, _split(history))), filters, False)

    def recommend_query(
        self,
        history: tf.Tensor,
        times: tf.Tensor,
        kinds: tf.Tensor,
        seen: tf.Tensor,
        where: tf.Tensor,
        max_per: tf.Tensor,
        exclude: tf.Tensor,
        at: tf.Tensor,
        max_age: tf.Tensor,
    ) -> Outputs:
        """As `recommend_filtered`. `times` and `kinds` are empty, or are joined as `history` is."""
        filters = self._filters(exclude, at, max_age)
        numbers = filters.seen
        for number, name in enumerate(SEEN):
            numbers = tf.where(tf.strings.lower(seen) == name, number, numbers)
        filters = filters._replace(where=where, max_per=max_per, seen=numbers)
        events = self._events(history, times, kinds)
        is_later = (at[:, None] > 0) & (events.times >= at[:, None])
        return self._list(
            events._replace(rows=tf.where(is_later, PAD, events.rows)), filters, False
        )

    def similar(self, item: tf.Tensor) -> Outputs:
        none = tf.fill(tf.shape(item), "")
        return self.similar_query(item, none, none)

    def similar_query(self, item: tf.Tensor, where: tf.Tensor, max_per: tf.Tensor) -> Outputs:
        """An unknown item gets an empty list."""
        rows = state.find(self.state, item)
        filters = Filters.none(_now(item), self.setup)._replace(
            where=tf.where(rows == PAD, "=", where),
            max_per=max_per,
            seen=tf.fill(tf.shape(rows), EXCLUDE),
        )
        return self._list(History.plain(rows[:, None]), filters, True)

    def explain(self, history: tf.Tensor, item: tf.Tensor) -> Outputs:
        """An item's `score` in `recommend`, and how much each of the `signals` adds to it.

        That is the fall in the score when the signal's features are those of the mean candidate.
        """
        clicks, given = state.find(self.state, _split(history)), state.find(self.state, item)
        clicks, given = _never_empty(clicks), _never_empty(given)
        rows, features = self.graph.candidates(
            History.plain(clicks), given[:, None], Filters.none(_now(given), self.setup), False
        )
        count = tf.math.count_nonzero(rows != PAD, axis=1, keepdims=True, dtype=tf.float32)
        mean = tf.math.divide_no_nan(tf.reduce_sum(features, axis=1), count)[:, None]
        # [1 + signals, F]: which features each variant of the item has from the mean.
        names = ["", *(signal.name for signal in self.graph.signals)]
        averaged = [[signal == name for signal, _ in self.graph.feature_names] for name in names]
        variants = tf.where(averaged, mean, features[:, :1])
        scores = self.scorer.ranker(variants, tf.ones_like(variants[..., 0], tf.bool))[
            : tf.size(item)
        ]
        return {"score": scores[:, 0], "signals": scores[:, :1] - scores[:, 1:]}

    def _events(self, history: tf.Tensor, times: tf.Tensor, kinds: tf.Tensor) -> History:
        """An event of a kind that the model doesn't know is skipped, as it would be in a log."""
        rows = state.find(self.state, _split(history))

        def aligned(joined: tf.Tensor) -> tf.Tensor:
            return tf.strings.split(joined, SEPARATOR).to_tensor(shape=tf.shape(rows))

        numbers = tf.zeros_like(rows) + PLAIN
        if known := self.setup.kinds.numbers:
            names = tf.strings.lower(tf.strings.strip(aligned(kinds)), "utf-8")
            for name, number in known.items():
                numbers = tf.where(names == name, number, numbers)
            rows = tf.where((numbers == PLAIN) & (names != ""), PAD, rows)
        return History(rows, read_numbers(aligned(times), 0.0), numbers)

    def _filters(self, exclude: tf.Tensor, at: tf.Tensor, max_age: tf.Tensor) -> Filters:
        at = tf.where(at == 0, _now(at), at)
        return Filters.none(at, self.setup)._replace(
            excluded=state.find(self.state, _split(exclude)),
            earliest=tf.where(max_age > 0, at - max_age, np.float64(-np.inf)),
        )

    def _ranked(self, history: History, filters: Filters, is_similar: tf.Tensor) -> Outputs:
        size = tf.size(filters.at)
        history, filters = tf.nest.map_structure(_never_empty, (history, filters))
        rows, features = self.graph.candidates(history, history.rows[:, :0], filters, is_similar)
        ranker = self.scorer.ranker
        scores = tf.where(is_similar, ranker.similarity(features), ranker(features, rows != PAD))

        def in_order(rows: tf.Tensor, scores: tf.Tensor, count: tf.Tensor) -> list[tf.Tensor]:
            scores, best = tf.math.top_k(tf.where(rows != PAD, scores, PADDING_SCORE), count)
            return [tf.gather(rows, best, batch_dims=1), scores]

        if self.setup.attributes:
            rows, scores = in_order(rows, scores, tf.shape(rows)[1])
            limits = read_limits(self.setup.attributes, filters.max_per)
            rows = within_limits(self.state, rows, limits)
        count = tf.minimum(self.graph.top_k, tf.size(self.state["keys"]))
        rows, scores = in_order(rows, scores, count)
        items = tf.where(rows != PAD, state.gather(self.state, "ids", rows), "")
        return {"items": items[:size], "scores": scores[:size]}

    def _count_scores(self, history: tf.Tensor, rows: tf.Tensor, at: tf.Tensor) -> tf.Tensor:
        terms = self.graph.count_terms(history, rows, at)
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
