"""Item-to-item scores: what goes with a user's latest clicks, by co-visits and by title."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from rec_tag import ops
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.counts import CLICKS
from rec_tag.tasks.click.catalogue.state import State

CLICKS_READ = 20
CLICK_DECAY = 0.7
SEEDS = 15  # A second step starts from so many of the best items of the first.

# [CLICKS_READ, 3]: the weight of each click, oldest first, in three views of a history.
VIEWS = ("last", "recent", "all")
_STEPS_BACK = np.arange(CLICKS_READ)[::-1]
VIEW_WEIGHTS = np.array(
    [_STEPS_BACK == 0, CLICK_DECAY**_STEPS_BACK, _STEPS_BACK >= 0], np.float32
).T
RECENT = VIEWS.index("recent")


class Neighbours(NamedTuple):
    """Sparse scores of the catalogue's items for each user. The first three have a value a view."""

    covisits: ops.CooBatch
    successors: ops.CooBatch
    titles: ops.CooBatch
    covisits_of_covisits: ops.CooBatch
    covisits_of_titles: ops.CooBatch  # For a clicked item with few co-visits of its own.

    @classmethod
    def of(cls, variables: State, clicks: tf.Tensor) -> Neighbours:
        """`clicks` [B, CLICKS_READ] are rows of the catalogue, with PAD in front."""
        places = ops.CooBatch.listed(clicks, tf.range(CLICKS_READ))
        history = places.valued(tf.gather(VIEW_WEIGHTS, places.values))
        covisits = covisit_cosines(variables, "covisits", history)
        titles = _product(variables, "nearest_titles", history)

        def second_step(first: ops.CooBatch) -> ops.CooBatch:
            seeds = ops.CooBatch.listed(*view(first, RECENT).best(SEEDS))
            return covisit_cosines(variables, "covisits", seeds.valued(seeds.values[:, None]))

        successors = covisit_cosines(variables, "successors", history)
        return cls(covisits, successors, titles, second_step(covisits), second_step(titles))

    def sources(self) -> list[ops.CooBatch]:
        """Those that propose candidates, with one value each."""
        first = [view(scores, RECENT) for scores in (self.covisits, self.titles)]
        return [*first, view(self.covisits_of_covisits, 0), view(self.covisits_of_titles, 0)]


def view(scores: ops.CooBatch, number: int) -> ops.CooBatch:
    return scores.valued(scores.values[:, number])


def covisit_cosines(variables: State, name: str, weights: ops.CooBatch) -> ops.CooBatch:
    """Co-visits are divided by the root of both items' clicks, or popular items would lead."""
    clicks = tf.convert_to_tensor(variables["decayed"])[CLICKS, -1]

    def damped(scores: ops.CooBatch) -> ops.CooBatch:
        factors = tf.math.rsqrt(1 + tf.gather(clicks, scores.columns))
        return scores.valued(scores.values * factors[:, None])

    return damped(_product(variables, name, damped(weights)))


def _product(variables: State, name: str, weights: ops.CooBatch) -> ops.CooBatch:
    found, source = state.matrix_in_graph(variables, name).follow(weights)
    return found.valued(found.values[:, None] * tf.gather(weights.values, source)).merged()[0]
