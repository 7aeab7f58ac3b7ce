"""The signatures of a saved click model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from rec_tag.data.clicks.click_log import TEXT_FIELDS
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click import catalogue
from rec_tag.tasks.click.scorer import ClickScorer

PADDING_SCORE = -1e9  # Sorts last, and unlike -inf it is valid JSON.
RETRIEVED = 300

Outputs = dict[str, "tf.Tensor"]


class ClickSignatures:
    def __init__(self, scorer: ClickScorer, state: Mapping[str, tf.Variable], top_k: int) -> None:
        self.scorer = scorer
        self.state = state
        self.top_k = top_k
        self.dimensions = state["vectors"].shape[1]
        # Traced once, and shared by the signatures.
        latest = tf.TensorSpec([None, scorer.history, self.dimensions])
        candidates = tf.TensorSpec([None, None, self.dimensions])
        self._score = tf.function(self._score_latest, [latest, candidates], autograph=False)

    def traced(self) -> dict[str, Any]:
        texts, rows = (tf.string, [None]), (tf.string, [None, None])
        vectors = (tf.float32, [None, None, self.dimensions])

        def trace(method: Any, **inputs: tuple[tf.DType, list]) -> Any:
            specs = [tf.TensorSpec(shape, dtype, name) for name, (dtype, shape) in inputs.items()]
            return tf.function(method, specs, autograph=False).get_concrete_function()

        return {
            "serving_default": trace(self.score_titles, history=rows, candidates=rows),
            "encode": trace(self.encode, **dict.fromkeys(TEXT_FIELDS, texts)),
            "score_vectors": trace(self.score_vectors, history=vectors, candidates=vectors),
            "score_ids": trace(self.score_ids, history=rows, candidates=rows),
            "recommend": trace(self.recommend, history=rows),
        }

    def score_titles(self, history: tf.Tensor, candidates: tf.Tensor) -> Outputs:
        clicks = self._latest(history, tf.strings.strip(history) != "", "")
        titles = tf.concat([clicks, candidates], axis=1)
        flat = tf.reshape(titles, [-1])
        unknown = tf.fill(tf.shape(flat), "")
        vectors = self.encode(flat, unknown, unknown, unknown)["vectors"]
        vectors = tf.reshape(vectors, [tf.shape(titles)[0], tf.shape(titles)[1], self.dimensions])
        count = self.scorer.history
        return {"scores": self._score(vectors[:, :count], vectors[:, count:])}

    def encode(
        self, title: tf.Tensor, category: tf.Tensor, subcategory: tf.Tensor, abstract: tf.Tensor
    ) -> Outputs:
        items = dict(zip(TEXT_FIELDS, (title, category, subcategory, abstract), strict=True))
        return {"vectors": self.scorer.vectors(items, self.scorer.titles.encoder)}

    def score_vectors(self, history: tf.Tensor, candidates: tf.Tensor) -> Outputs:
        return {"scores": self._score(self._latest(history, _present(history), 0.0), candidates)}

    def score_ids(self, history: tf.Tensor, candidates: tf.Tensor) -> Outputs:
        rows = catalogue.find(self.state, candidates)
        clicks = self._clicks(catalogue.find(self.state, history))
        return {"scores": self._score(clicks, self._lookup(rows)), "known": rows != PAD}

    def recommend(self, history: tf.Tensor) -> Outputs:
        """Retrieve by one dot product per item, then let the model rank the best of those."""
        read = catalogue.find(self.state, history)  # [B, H]
        clicks, size = self._clicks(read), tf.size(self.state["keys"])
        times_read = tf.math.bincount(read + 1, minlength=size + 1, maxlength=size + 1, axis=-1)
        allowed = catalogue.live(self.state) & (times_read[:, 1:] == 0)  # [B, N]
        rough = tf.matmul(self.scorer.query(clicks), self.state["vectors"], transpose_b=True)
        rough, rows = tf.math.top_k(
            tf.where(allowed, rough, PADDING_SCORE), tf.minimum(max(RETRIEVED, self.top_k), size)
        )
        rows = tf.where(rough > PADDING_SCORE, rows, PAD)
        scores, best = tf.math.top_k(
            self._score(clicks, self._lookup(rows)), tf.minimum(self.top_k, size)
        )
        ids = tf.gather(self.state["ids"], tf.maximum(tf.gather(rows, best, batch_dims=1), 0))
        return {"items": tf.where(scores > PADDING_SCORE, ids, ""), "scores": scores}

    def _score_latest(self, history: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
        # Several ops fail on an empty batch or row, so add one of padding where there is none.
        rows, width = tf.shape(candidates)[0], tf.shape(candidates)[1]
        extra_row, extra_column = tf.cast(rows == 0, tf.int32), tf.cast(width == 0, tf.int32)
        scores = self.scorer.score(
            tf.pad(history, [[0, extra_row], [0, 0], [0, 0]]),
            tf.pad(candidates, [[0, extra_row], [0, extra_column], [0, 0]]),
        )
        return tf.where(_present(candidates), scores[:rows, :width], PADDING_SCORE)

    def _clicks(self, rows: tf.Tensor) -> tf.Tensor:
        vectors = self._lookup(self._latest(rows, rows != PAD, PAD))
        return self._latest(vectors, _present(vectors), 0.0)  # An item may have no title.

    def _lookup(self, rows: tf.Tensor) -> tf.Tensor:
        vectors = catalogue.vectors_at(self.state, tf.maximum(rows, 0))
        return vectors * tf.cast(rows != PAD, tf.float32)[..., None]

    def _latest(self, history: tf.Tensor, present: tf.Tensor, padding: Any) -> tf.Tensor:
        """[B, H, ...] with padding anywhere to [B, scorer.history, ...] with padding in front."""
        count = self.scorer.history
        places = tf.where(present, tf.range(1, tf.shape(history)[1] + 1), 0)
        latest = tf.math.top_k(tf.pad(places, [[0, 0], [count, 0]]), count).values[:, ::-1]
        in_front = [[0, 0], [1, 0]] + [[0, 0]] * (history.shape.rank - 2)
        return tf.gather(tf.pad(history, in_front, constant_values=padding), latest, batch_dims=1)


def _present(vectors: tf.Tensor) -> tf.Tensor:
    return tf.reduce_any(vectors != 0, axis=-1)
