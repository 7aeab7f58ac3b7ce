"""What becomes of the clicks on an item: how many users buy it, say, or dislike it."""

from __future__ import annotations

from types import MappingProxyType

import numpy as np

from rec_tag.data.clicks.kinds import DISLIKE, MAX_KINDS
from rec_tag.lazy import tf
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.events import Events
from rec_tag.tasks.click.catalogue.state import NamedArrays
from rec_tag.tasks.click.setup import Setup
from rec_tag.tasks.click.signals.base import Evidence, Features, Request, Signal, with_gains
from rec_tag.tasks.click.signals.trending import CLICKS

PSEUDO_USERS = 5.0  # With the mean rate, which an item's own must outweigh.


class Conversion(Signal):
    """Its state is `kind_users` [N, kinds]: how many users had an event of each kind."""

    name = "kinds of event"
    prior = MappingProxyType({f"rate of kind {DISLIKE}": -0.3})

    def applies(self, setup: Setup) -> bool:
        return bool(_kinds(setup))

    def evidence(self, request: Request) -> Evidence:
        def features(rows: tf.Tensor) -> Features:
            counts = tf.convert_to_tensor(request.state["kind_users"])
            users = tf.convert_to_tensor(request.state["decayed"])[CLICKS, -1]
            mean = (tf.reduce_sum(counts, axis=0) + 1) / (tf.reduce_sum(users) + 1)
            found = state.gather(request.state, "kind_users", rows) / mean
            expected = tf.gather(users, tf.maximum(rows, 0))[..., None]
            rates = tf.math.log((found + PSEUDO_USERS) / (expected + PSEUDO_USERS))
            return {f"rate of kind {kind}": rates[..., kind] for kind in _kinds(request.setup)}

        return Evidence(features)

    def empty(self, size: int) -> NamedArrays:
        return {"kind_users": np.zeros((size, MAX_KINDS), np.float32)}

    def added(self, arrays: NamedArrays, events: Events, until: float) -> NamedArrays:
        if not len(events.kinds.times):
            return {}
        counts = arrays["kind_users"].copy()
        np.add.at(counts, (events.kinds.items, events.kinds.values), 1)
        return {"kind_users": counts}

    def merged(
        self, ours: NamedArrays, live: NamedArrays, clicks: Events, until: float
    ) -> NamedArrays:
        return {"kind_users": with_gains(ours["kind_users"], live["kind_users"], clicks)}


def _kinds(setup: Setup) -> list[int]:
    return setup.kinds.named + [DISLIKE] * bool(setup.kinds.dislikes)
