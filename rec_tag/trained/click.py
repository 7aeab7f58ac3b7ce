"""A trained click model."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import TEXT_FIELDS
from rec_tag.data.clicks.durations import read_duration
from rec_tag.data.clicks.history import SEPARATOR, JoinedHistory, read_history
from rec_tag.data.clicks.items import read_items
from rec_tag.data.clicks.last_line import without_unfinished_line
from rec_tag.data.clicks.reader import read_events_alone, read_time, read_user_ids
from rec_tag.data.io.formats import is_table
from rec_tag.data.read_options import DateOrder, Seen, Source
from rec_tag.errors import OptionError
from rec_tag.keywords import lists_read_options, read_options_for
from rec_tag.tasks.click import recommending
from rec_tag.tasks.click.catalogue.inheriting import inherit
from rec_tag.tasks.click.catalogue.refresh import item_vectors, refresh
from rec_tag.tasks.click.catalogue.upgrading import upgrade
from rec_tag.tasks.click.queries import Query, Where, as_ids, read_rules
from rec_tag.tasks.click.recipe import ClickService
from rec_tag.tasks.click.task import ClickTask
from rec_tag.trained.model import Model, require_positive

type Time = str | float | datetime
type Ids = Iterable[str | int]
type Limits = Mapping[str, int]


class ClickModel(Model):
    """A trained model that ranks items for a user. One thread may refresh it while others ask.

    Example:
        >>> model = rec_tag.fit("recommender", "log/")
        >>> model.refresh(items="log/items.csv", events="log/events.csv")
        >>> model.recommend(["N1", "N2"], top_k=5)
    """

    task: ClickTask
    service: ClickService

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        upgrade(self.service)

    def recommend(
        self,
        history: Ids | pd.DataFrame,
        top_k: int = 10,
        at: Time | None = None,
        category: str | None = None,
        max_age: str | timedelta | None = None,
        exclude: Ids = (),
        *,
        seen: Seen | None = None,
        where: Where | None = None,
        max_per: Limits | None = None,
    ) -> pd.DataFrame:
        """List the best available items for one user.

        Filters apply before retrieval, so the list is full if enough items pass them.

        Args:
            history: The ids of the items that the user clicked, oldest first, which may repeat.
                Or a DataFrame with `item`, and optionally `time` and `kind`. Unknown ids are
                skipped, and a user with no history gets what is new and trending.
            top_k: How many items to list.
            at: The time of the request; now by default. A time with no offset is UTC. If the
                model has counted events at or after it, a warning says so.
            category: List only items of this category, or of one in a list, in any letter case.
            max_age: List only items that are at most this old, such as "2d" or "12h".
            exclude: More ids to leave out. Unlike the history, they say nothing of the user.
            seen: Whether the list may hold items of the history: "exclude", "include" or "only".
                By default it is what the model was trained for.
            where: What the items' attributes must be, all of them: a value, a list of values,
                True or False, or a range such as {"min": 5, "max": 20}.
            max_per: For some attributes, how many items of the list may share a value.

        Returns:
            The columns `item` and `score`, best first. Scores rank, and aren't probabilities.

        Raises:
            OptionError: An argument is wrong, `top_k` is above the model's `max_top_k`, or the
                model was saved by a release that lacked that argument.

        Example:
            >>> model.recommend(["N1", "N2"], category="travel", max_age="2d")
            >>> model.recommend(basket, where={"in_stock": True}, max_per={"brand": 2})
        """
        rules = read_rules(self.service, seen, where, max_per, category)
        query = read_query(top_k, at, max_age, exclude, rules)
        if is_table(history):
            joined = read_history(history, self.service.metadata["columns"], query.at)
        else:
            joined = JoinedHistory(SEPARATOR.join(as_ids(history, "The history")))
        return recommending.recommend(self.service, joined, query)

    @lists_read_options
    def recommend_all(
        self,
        events: Source,
        top_k: int = 10,
        at: Time | None = None,
        category: str | None = None,
        max_age: str | timedelta | None = None,
        exclude: Ids = (),
        users: Source | Ids | None = None,
        *,
        seen: Seen | None = None,
        where: Where | None = None,
        max_per: Limits | None = None,
        **read_options: Any,
    ) -> pd.DataFrame:
        """List the best items for every user of a log, as for a digest.

        The log gives the histories and nothing else; `refresh` is what counts its events.

        Args:
            events: A table of events, or a folder that holds one. Events from `at` on are ignored.
            top_k, at, category, max_age, exclude, seen, where, max_per: As for `recommend`.
            users: The users to list for, as ids or a file of them. By default they are all who
                have an event before `at`. One with no events is a new user.
            **read_options: How to read `events`; see below. They default to those of training.

        Returns:
            A row for each user, with `user` and the lists `items` and `scores`.

        Raises:
            DataError: The log can't be read.
            OptionError: As for `recommend`.

        Example:
            >>> model.recommend_all("log/events.csv", top_k=5, max_age="7d")
        """
        arguments = top_k, at, category, max_age, exclude, users
        parts = self.recommend_in_parts(
            events, *arguments, seen=seen, where=where, max_per=max_per, **read_options
        )
        return pd.concat(parts, ignore_index=True)

    def recommend_in_parts(
        self,
        events: Source,
        top_k: int = 10,
        at: Time | None = None,
        category: str | None = None,
        max_age: str | timedelta | None = None,
        exclude: Ids = (),
        users: Source | Ids | None = None,
        *,
        seen: Seen | None = None,
        where: Where | None = None,
        max_per: Limits | None = None,
        **read_options: Any,
    ) -> Iterator[pd.DataFrame]:
        """List for a part of the users at a time, so that the lists needn't fit in memory.

        The arguments and errors are those of `recommend_all`.

        Returns:
            An iterator over the parts of what `recommend_all` gives.

        Example:
            >>> for part in model.recommend_in_parts("log/"):
            ...     send_digests(part)
        """
        options, columns = (
            read_options_for(self.task, read_options),
            self.service.metadata["columns"],
        )
        rules = read_rules(self.service, seen, where, max_per, category)
        query = read_query(top_k, at, max_age, exclude, rules, options.date_order)
        names = None if users is None else read_user_ids(users, options, columns)
        clicks = read_events_alone(events, options, columns)
        return recommending.recommend_all(self.service, clicks, query, names)

    def similar(
        self,
        item: str | int,
        top_k: int = 10,
        where: Where | None = None,
        max_per: Limits | None = None,
    ) -> pd.DataFrame:
        """List the available items that are most related to one.

        Training learns how much users' behaviour, the titles and the attributes count.

        Args:
            item: The item's id. It needn't be available itself.
            top_k, where, max_per: As for `recommend`.

        Returns:
            The columns `item` and `score`, best first, without the item itself.

        Raises:
            OptionError: The model doesn't know the item, or was saved in format 1.

        Example:
            >>> model.similar("N1", top_k=5)
        """
        require_positive(top_k)
        query = Query(top_k, **read_rules(self.service, where=where, max_per=max_per))
        return recommending.similar(self.service, as_ids([item], "The item")[0], query)

    def refresh(
        self,
        items: Source | None = None,
        events: Source | None = None,
        *,
        append: bool = False,
        force: bool = False,
        **read_options: Any,
    ) -> dict[str, int]:
        """Bring the catalogue and the counts up to date, without retraining.

        Args:
            items: Today's table of items. Items that it doesn't list are withdrawn, and still
                count in histories. It may leave out the titles and any attributes, which stay.
            events: The whole log, which is counted afresh, or any part of it. Of a part, the
                clicks are added that the model hasn't been given yet, also late ones.
            append: Add or update `items`, and leave the others as they are. Those that it lists
                are available unless they are drafts, scheduled or expired.
            force: Go on even if most of the available items would be withdrawn.
            **read_options: How to read the tables, as for `evaluate`.

        Returns:
            How many rows of `events` were `counted`, and how many were not for each reason:
            `counted_before`, `repeats`, `not_clicks`, `unknown_items`, `bots`, `in_future` and
            `too_old`. Without `events` it is empty.

        Raises:
            DataError: A table can't be read, or most items would be withdrawn. The model is then
                as it was.
            OptionError: Neither table is given, or a model of format 1 is given events.

        Example:
            >>> model.refresh(items="log/items.csv", events="log/events.csv")
            >>> model.save("saved_models/news", keep=3)
        """
        if items is None and (events is None or append):
            needed = "--items" if append else "--items, --events or both"
            raise OptionError(f"This refresh needs {needed}.")
        if events is not None:
            recommending.require_counts(self.service, "--events")
        options = read_options_for(self.task, {**read_options, "items": items})
        columns = self.service.metadata["columns"]
        table = None if items is None else read_items(options, columns)
        clicks = None
        if events is not None:
            clicks = read_events_alone(events, options, columns, without_unfinished_line)
        tally = refresh(self.service, table, clicks, append, force)
        self._refreshed = True
        return tally

    def _inherit(self, live: Model, started: float) -> None:
        if isinstance(live, ClickModel):
            inherit(self.service, live.service, started, time.time())

    def keras_inputs(self, history: Sequence[str], candidates: Sequence[str]) -> list[np.ndarray]:
        """Turn one user's titles into the inputs of a named net's `keras_model`.

        Args:
            history: The titles that the user clicked, oldest first.
            candidates: The titles to score.

        Returns:
            The history [1, H, D], with zeros in front, and the candidates [1, C, D].

        Raises:
            OptionError: The model is not one Keras net on titles.

        Example:
            >>> model.keras_model(model.keras_inputs(["Rocket lands"], ["A new telescope"]))
        """
        net, length = self.keras_model, self.service.metadata["history"]
        if net is None or [each.name for each in net.inputs] != ["history", "candidates"]:
            raise OptionError(
                f"This {self.manifest.model} model is not one Keras net on titles, as rnn is."
            )
        titles = [*[*[""] * length, *filter(None, history)][-length:], *candidates]
        table = pd.DataFrame({"title": titles}).reindex(columns=TEXT_FIELDS, fill_value="")
        vectors = item_vectors(self.service, table)[None].astype("float32")
        return [vectors[:, :length], vectors[:, length:]]


def read_query(
    top_k: int,
    at: Time | None,
    max_age: str | timedelta | None,
    exclude: Ids,
    rules: Mapping[str, Any],
    date_order: DateOrder = None,
) -> Query:
    """From the arguments of `ClickModel.recommend`, and what `read_rules` made of the others."""
    require_positive(top_k)
    return Query(
        top_k,
        at=None if at is None else read_time(at, "--at", date_order),
        max_age=0.0 if max_age is None else read_duration(max_age, "--max-age"),
        exclude=tuple(as_ids(exclude, "exclude")),
        **rules,
    )
