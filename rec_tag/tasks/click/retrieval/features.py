"""What the rankers know of a candidate. No feature names an item, so they outlast a refresh."""

from __future__ import annotations

import numpy as np

from rec_tag.data.clicks.durations import DAY, HOUR
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.counts import (
    CLICKS,
    EXPECTED_CLICKS,
    HALF_LIFE_HOURS,
    HALF_LIVES,
    IMPRESSION_CLICKS,
)
from rec_tag.tasks.click.catalogue.state import State
from rec_tag.tasks.click.retrieval.neighbours import VIEW_WEIGHTS, VIEWS, Neighbours

# Each signal's features. "clicks" are as last counted, and "trend" is decayed to the request.
SIGNALS = {
    "recency": ("age", "newer items", "age when counted", "uncounted", "newer than read"),
    "trending": (
        *(f"clicks {hours}h" for hours in HALF_LIFE_HOURS),
        *(f"trend {hours}h" for hours in (0.25, 1, 6, 168)),
        *(f"ctr {hours}h" for hours in (6, 168)),
    ),
    "co-visits": (
        *(f"{kind} {view}" for kind in ("covisits", "successors") for view in VIEWS),
        "covisits of covisits",
    ),
    "text": (
        *(f"{kind} {view}" for kind in ("title words", "title cosine") for view in VIEWS),
        "nearest title cosine",
        "covisits of titles",
        "category share",
        "model score",
    ),
}
# These are the same for all of a request's candidates. They say how far to trust each signal.
CONTEXT = ("staleness", "traffic", "history length", "history popularity", "age of read")
FEATURES = (*(name for names in SIGNALS.values() for name in names), *CONTEXT)

CTR_PSEUDO_COUNT = 2.0
MAX_HOURS = 100_000.0
CLICKS_COMPARED = 8

Features = dict[str, "tf.Tensor"]  # Each [B, C] or [B, 1].


def stacked(features: Features, rows: tf.Tensor) -> tf.Tensor:
    """[B, C, features]."""
    return tf.stack([tf.broadcast_to(features[name], tf.shape(rows)) for name in FEATURES], axis=2)


def columns_of(names: tuple[str, ...]) -> np.ndarray:
    """[features] mask."""
    return np.isin(FEATURES, names)


def effective_time(variables: State, at: tf.Tensor) -> tf.Tensor:
    """[B]: the clock stops a day after the last event or publication that the catalogue knows.

    A model of a log that ended long ago thus answers as it would have soon after the end.
    """
    published = tf.pad(variables["sorted_opens"], [[1, 0]], constant_values=-np.inf)
    latest = tf.gather(published, tf.searchsorted(published, at, "right") - 1)
    known = tf.maximum(latest, variables["counted_until"])
    return tf.where(known > -np.inf, tf.minimum(at, known + DAY), at)


def recency_features(
    variables: State, clicks: tf.Tensor, rows: tf.Tensor, at: tf.Tensor
) -> Features:
    published = tf.minimum(state.gather(variables, "opens", rows), at[:, None])
    until, times = variables["counted_until"], tf.convert_to_tensor(variables["sorted_opens"])
    older = tf.reshape(tf.searchsorted(times, tf.reshape(published, [-1]), "right"), tf.shape(rows))
    newer = tf.cast(tf.searchsorted(times, at, "right")[:, None] - older, tf.float32)

    age = _hours(at[:, None], published)
    read_ages = _hours(at[:, None], state.gather(variables, "opens", clicks))
    age_of_read = tf.reduce_min(tf.where(clicks != PAD, read_ages, MAX_HOURS), 1, keepdims=True)
    return {
        "age": tf.math.log1p(age),
        "newer items": tf.math.log1p(newer),
        "age when counted": tf.math.log1p(_hours(until, published)),
        "uncounted": tf.cast(published > until, tf.float32),
        # A user has probably seen, and passed over, what is older than the newest item they read.
        "newer than read": tf.asinh(age_of_read - age),
        "age of read": tf.math.log1p(age_of_read),
        "staleness": tf.math.log1p(_hours(at[:, None], until)),
    }


def count_features(variables: State, clicks: tf.Tensor, rows: tf.Tensor, at: tf.Tensor) -> Features:
    counts = state.gather(variables, "decayed", rows, axis=2)  # [kinds, half-lives, B, C]
    stale = _hours(at[:, None], variables["counted_until"])
    current = counts * 2 ** (-stale * (HOUR / HALF_LIVES).astype(np.float32)[:, None, None])
    clicked, expected = (
        current[kind] + CTR_PSEUDO_COUNT for kind in (IMPRESSION_CLICKS, EXPECTED_CLICKS)
    )
    kinds = {
        "clicks": tf.math.log1p(counts[CLICKS] / 0.2),
        "trend": tf.math.log1p(current[CLICKS] / 0.2),
        "ctr": tf.math.log(clicked / expected),
    }
    all_clicks = tf.convert_to_tensor(variables["decayed"])[CLICKS]
    popularity = tf.math.log1p(tf.gather(all_clicks[-1], tf.maximum(clicks, 0)))
    return {
        **{
            f"{kind} {hours}h": values[place]
            for kind, values in kinds.items()
            for place, hours in enumerate(HALF_LIFE_HOURS)
        },
        "traffic": tf.math.log1p(tf.reduce_sum(all_clicks[HALF_LIFE_HOURS.index(6)])),
        "history popularity": _mean(popularity[:, None], clicks),
    }


def neighbour_features(neighbours: Neighbours, rows: tf.Tensor) -> Features:
    names = [
        [f"{kind} {view}" for view in VIEWS] for kind in ("covisits", "successors", "title words")
    ]
    names += [["covisits of covisits"], ["covisits of titles"]]
    features: Features = {}
    for columns, scores in zip(names, neighbours, strict=True):
        values = squashed(scores.per_row(tf.maximum(rows, 0)))
        features |= dict(zip(columns, tf.unstack(values, len(columns), axis=2), strict=True))
    return features


def text_features(
    variables: State, clicks: tf.Tensor, rows: tf.Tensor, dimensions: int
) -> Features:
    """An item's vector starts with its title's, of so many `dimensions`."""
    present = tf.cast(clicks != PAD, tf.float32)
    titles = state.vectors(variables, clicks, dimensions) * present[..., None]
    # All titles' vectors are equally long, so the candidates' need no normalising of their own.
    length = tf.reduce_max(tf.norm(titles, axis=2), axis=1)[:, None, None]
    views = tf.einsum("bhd,hv->bvd", titles, VIEW_WEIGHTS)
    queries = tf.math.l2_normalize(tf.concat([views, titles[:, -CLICKS_COMPARED:]], axis=1), 2)
    products = tf.map_fn(  # A user at a time, so that the vectors stay in the processor's cache.
        lambda user: tf.matmul(state.vectors(variables, user[0], dimensions), user[1], False, True),
        (rows, queries),
        fn_output_signature=tf.float32,
    )
    cosines = tf.math.divide_no_nan(products, length)

    categories = state.gather(variables, "categories", rows)[..., None]
    alike = (categories == state.gather(variables, "categories", clicks)[:, None]) & (
        categories != 0
    )
    return {
        **{f"title cosine {view}": cosines[..., place] for place, view in enumerate(VIEWS)},
        "nearest title cosine": tf.reduce_max(cosines[..., len(VIEWS) :], axis=2),
        "category share": _mean(tf.cast(alike, tf.float32), clicks),
        "history length": tf.math.log1p(tf.reduce_sum(present, axis=1, keepdims=True)),
    }


def squashed(scores: tf.Tensor) -> tf.Tensor:
    """A logarithm for item-to-item scores, which is 0 at 0."""
    return tf.math.log1p(scores / 0.02)


def title_part(vectors: tf.Tensor, dimensions: int) -> tf.Tensor:
    """With zeros after the title's vector. Slicing the other side of a product would copy it."""
    return vectors * (np.arange(vectors.shape[-1]) < dimensions).astype(np.float32)


def _hours(later: tf.Tensor, earlier: tf.Tensor) -> tf.Tensor:
    """From 0 to MAX_HOURS. Either time may be infinite."""
    seconds = tf.where(later > earlier, later - earlier, np.float64(0))
    return tf.cast(tf.minimum(seconds / HOUR, MAX_HOURS), tf.float32)


def _mean(values: tf.Tensor, clicks: tf.Tensor) -> tf.Tensor:
    """[B, n, H] to [B, n], over the places that hold a click."""
    present = tf.cast(clicks != PAD, tf.float32)[:, None]
    return tf.math.divide_no_nan(tf.reduce_sum(values * present, 2), tf.reduce_sum(present, 2))
