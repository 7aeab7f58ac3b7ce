"""How much an item's text is like those of the user's clicks."""

from __future__ import annotations

from types import MappingProxyType

from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.signals.base import Evidence, Features, Request, Signal
from rec_tag.tasks.click.signals.covisits import covisits_of_best
from rec_tag.tasks.click.signals.history import (
    VIEW_WEIGHTS,
    by_view,
    log_scores,
    mean_over_clicks,
    one_view,
    product,
    weighted_clicks,
)


class Text(Signal):
    """Proposes the titles that share words with the latest clicks, and the co-visits of those."""

    name = "text"
    # The model's own score has no prior, since its scale may be any.
    prior = MappingProxyType({"title words recent": 0.2, "title cosine recent": 1.0})

    def evidence(self, request: Request) -> Evidence:
        nearest = product(request.state, "nearest_titles", weighted_clicks(request.clicks))
        # For a clicked item with few co-visits of its own.
        second = covisits_of_best(request.state, one_view(nearest))

        def features(rows: tf.Tensor) -> Features:
            return {
                **by_view("title words", log_scores(nearest, rows)),
                "covisits of titles": log_scores(second, rows),
                **_cosines(request, rows),
                "category share": _category_share(request, rows),
                **({"model score": request.model_scores(rows)} if request.model_scores else {}),
            }

        return Evidence(features, per_user=[one_view(nearest), second])


def _cosines(request: Request, rows: tf.Tensor) -> Features:
    def vectors(items: tf.Tensor) -> tf.Tensor:
        return state.vectors(request.state, items, request.title_dimensions)

    present = tf.cast(request.clicks != PAD, tf.float32)
    titles = vectors(request.clicks) * present[..., None]
    # All titles' vectors are equally long, so the candidates' need no normalising of their own.
    length = tf.reduce_max(tf.norm(titles, axis=2), axis=1)[:, None, None]
    views = tf.math.l2_normalize(tf.einsum("bhd,hv->bvd", titles, VIEW_WEIGHTS), axis=2)
    products = tf.map_fn(  # A user at a time, so that the vectors stay in the processor's cache.
        lambda user: tf.matmul(vectors(user[0]), user[1], transpose_b=True),
        (rows, views),
        fn_output_signature=tf.float32,
    )
    return {
        **by_view("title cosine", tf.math.divide_no_nan(products, length)),
        "history length": tf.math.log1p(tf.reduce_sum(present, axis=1, keepdims=True)),
    }


def _category_share(request: Request, rows: tf.Tensor) -> tf.Tensor:
    categories = state.gather(request.state, "categories", rows)[..., None]
    clicked = state.gather(request.state, "categories", request.clicks)[:, None]
    alike = (categories == clicked) & (categories != 0)
    return mean_over_clicks(tf.cast(alike, tf.float32), request.clicks)
