"""How much an item's text is like those of the user's clicks."""

from __future__ import annotations

from types import MappingProxyType

from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.setup import Setup
from rec_tag.tasks.click.signals.base import Evidence, Features, Request, Signal
from rec_tag.tasks.click.signals.covisits import covisits_of_best
from rec_tag.tasks.click.signals.history import log_scores, product


class Text(Signal):
    """Proposes the titles that share words with the latest clicks, and the co-visits of those."""

    name = "text"
    # The model's own score has no prior, since its scale may be any.
    prior = MappingProxyType(
        {"title words recent": 0.2, "title cosine recent": 1.0, "title cosine dislikes": -0.5}
    )
    similarity_prior = MappingProxyType(
        {"title words last": (0.2, 0.1), "title cosine last": (3.0, 1.0)}
    )

    def applies(self, setup: Setup) -> bool:
        return setup.title_dimensions > 0

    def evidence(self, request: Request) -> Evidence:
        views = request.recent
        nearest = product(request.state, "nearest_titles", views.cells())
        # For a clicked item with few co-visits of its own.
        second = covisits_of_best(request.state, views.one(nearest, "recent"))

        def features(rows: tf.Tensor) -> Features:
            return {
                **views.features("title words", log_scores(nearest, rows)),
                "covisits of titles": log_scores(second, rows),
                **views.features("title cosine", _cosines(request, rows)),
                **({"model score": request.model_scores(rows)} if request.model_scores else {}),
            }

        return Evidence(features, per_user=[views.one(nearest, "recent"), second])


def _cosines(request: Request, rows: tf.Tensor) -> tf.Tensor:
    """[B, C, V]"""

    def vectors(items: tf.Tensor) -> tf.Tensor:
        return state.vectors(request.state, items, request.setup.title_dimensions)

    titles, weights = vectors(request.recent.rows), request.recent.weights
    # All titles' vectors are equally long, so the candidates' need no normalising of their own.
    lengths = tf.norm(titles, axis=2) * tf.sign(tf.reduce_sum(weights, axis=2))
    users = tf.math.l2_normalize(tf.matmul(weights, titles, transpose_a=True), axis=2)
    products = tf.map_fn(  # A user at a time, so that the vectors stay in the processor's cache.
        lambda user: tf.matmul(vectors(user[0]), user[1], transpose_b=True),
        (rows, users),
        fn_output_signature=tf.float32,
    )
    return tf.math.divide_no_nan(products, tf.reduce_max(lengths, axis=1)[:, None, None])
