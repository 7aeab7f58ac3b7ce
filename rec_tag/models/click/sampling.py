"""Training examples as row numbers: a stretch of history, one click and some non-clicks."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from rec_tag.contracts import Arrays, Batch
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.lazy import tf

DAMPING = 0.75


class ExampleSampler:
    """Draws examples from a log, afresh each epoch.

    An example's history is the clicks from `start` to `stop` but for the one at `skip`. Examples
    come in groups of as many as they have candidates, and the nth one's click is its nth candidate.
    """

    def __init__(self, impressions: ClickLog, history: int, negatives: int) -> None:
        self.history, self.group = history, negatives + 1
        self.users = user_histories(impressions)
        self.impressions = impressions.take(np.flatnonzero(impressions.rankable()))
        shown, clicked = self.impressions.candidates.flat(), self.impressions.clicked.flat() == 1
        self._clicked = RaggedArray.of_lengths(shown[clicked], self.impressions.count(1))
        self._ignored = RaggedArray.of_lengths(shown[~clicked], self.impressions.count(0))

        # A few items fill most impressions, and a net would learn just those by heart. They are
        # drawn less often, as clicks and as negatives alike, so their click rates stay unbiased.
        lengths = self.impressions.candidates.lengths
        exposure = np.bincount(shown, np.repeat(1 / lengths, lengths), len(impressions.items))
        self._weights = (1 + exposure) ** -DAMPING
        of_clicks = np.add.reduceat(self._weights[self._clicked.values], self._clicked.starts)
        self._chances = of_clicks / self._clicked.lengths

    def draw(self, rng: np.random.Generator, of_impressions: int, of_histories: int) -> Arrays:
        """About that many examples of each kind, [groups, group, ...], shuffled together."""
        kinds = [(self._of_impressions, of_impressions)]
        if len(self.users):
            kinds.append((self._of_histories, of_histories))
        parts = [draw(rng, count + -count % self.group) for draw, count in kinds]
        rows = np.arange(sum(len(part["stop"]) for part in parts)).reshape(-1, self.group)
        order = rng.permutation(rows)
        drawn = {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
        return drawn | {"seed": rng.integers(2**31, size=(len(order), 2), dtype=np.int32)}

    def _of_impressions(self, rng: np.random.Generator, count: int) -> Arrays:
        """One click against what was shown with it."""
        # At even steps through the chances, so that an epoch leaves few impressions out.
        running = np.cumsum(self._chances)
        rows = np.searchsorted(running, (np.arange(count) + rng.random()) * running[-1] / count)
        rows = rng.permutation(rows)
        click = self._clicked.take(rows).sample(rng, 1, self._weights)
        others = self._ignored.take(rows).sample(rng, self.group - 1, self._weights)
        places = (np.arange(self.group) - np.arange(count)[:, None]) % self.group
        return {
            "start": self.impressions.history.starts[rows],
            "stop": self.impressions.history.stops[rows],
            "skip": np.full(count, -1),
            "candidates": np.take_along_axis(np.hstack([click, others]), places, axis=1),
        }

    def _of_histories(self, rng: np.random.Generator, count: int) -> Arrays:
        """One of a user's clicks, given their others, against the rest of the group's clicks.

        Those are as popular as the user's own, so only the user's preferences can tell them apart.
        """
        chosen = choose_users(self.users, rng, count)
        target = rng.integers(chosen.starts, chosen.stops)
        stop = np.maximum(target + 1, np.minimum(chosen.starts + self.history + 1, chosen.stops))
        return {
            "start": chosen.starts,
            "stop": stop,
            "skip": target,
            "candidates": chosen.values[target].reshape(-1, self.group).repeat(self.group, axis=0),
        }

    def to_rows(self) -> Callable[[Batch], Batch]:
        """For tf.data: adds to a batch of `draw` its `history` as item rows, [B, group, H]."""
        clicks = tf.constant(np.r_[PAD, self.users.values].astype(np.int32))

        def prepare(batch: Batch) -> Batch:
            positions = batch["stop"][..., None] - np.arange(self.history, 0, -1)
            positions -= tf.cast(positions <= batch["skip"][..., None], tf.int64)
            present = positions >= batch["start"][..., None]
            return {**batch, "history": tf.gather(clicks, tf.where(present, positions + 1, 0))}

        return prepare


def user_histories(impressions: ClickLog) -> RaggedArray:
    """Each user's longest history, if one of its clicks can be predicted from another."""
    longest = impressions.history.longest()
    return longest.take(np.flatnonzero(longest.lengths > 1))


def choose_users(users: RaggedArray, rng: np.random.Generator, count: int) -> RaggedArray:
    """By the root of their number of clicks: heavy users teach more, but don't take over."""
    weights = np.sqrt(users.lengths)
    return users.take(rng.choice(len(users), count, p=weights / weights.sum()))
