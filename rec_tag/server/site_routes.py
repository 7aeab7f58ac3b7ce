"""The /api/ routes of a live site: events and items in, and lists out."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from http import HTTPStatus
from typing import Any

import numpy as np
import pandas as pd
from aiohttp import web

from rec_tag.contracts import Arrays
from rec_tag.data.clicks.history import JoinedHistory
from rec_tag.data.clicks.stored import TIME_FIELDS
from rec_tag.data.io.cells import fold_name
from rec_tag.data.io.column_types import parse_numbers
from rec_tag.server import bodies
from rec_tag.server.answers import LAST_TIME, VERSION_HEADER, RequestError, read_body
from rec_tag.server.batching import Batcher
from rec_tag.server.live import LiveVersion
from rec_tag.server.models import ServedModel
from rec_tag.server.notes import captured
from rec_tag.server.site import Site
from rec_tag.store.rows import Event, Fields
from rec_tag.tasks.click import recommending
from rec_tag.tasks.click.queries import Query, read_rules
from rec_tag.trained.click import read_query

WITHOUT_HISTORY = "The store is not available, so this list was made without the user's history."
_OTHER_SPELLINGS = {"published_at": "published", "expires_at": "expires"}


class SiteRoutes:
    def __init__(
        self, site: Site, models: Mapping[str, ServedModel], batchers: Mapping[str, Batcher]
    ) -> None:
        self.site, self.models, self.batchers = site, models, batchers

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/events", self._events),
            web.post("/api/items", self._items),
            web.post("/api/recommend", self._recommend),
            web.post("/api/similar", self._similar),
            web.delete("/api/users/{user:.+}", self._delete_user),
        ]

    async def _events(self, request: web.Request) -> web.Response:
        body = await read_body(request)
        with self.site.writes.admitted():
            events = [*_stored_events(bodies.parse(bodies.EVENTS, body))]
            stored = await self.site.write(lambda: self.site.store.add_events(events))
        return web.json_response({"stored": stored, "duplicates": len(events) - stored})

    async def _items(self, request: web.Request) -> web.Response:
        body = await read_body(request)
        with self.site.writes.admitted():
            given = bodies.parse(bodies.ITEMS, body)
            rows = [_fields(row, item) for row, item in enumerate(given)]
            self._require_numbers(rows)
            items: dict[str, Fields] = {}
            for item, fields in zip(given, rows, strict=True):
                items[item.item] = items.get(item.item, {}) | fields
            await self.site.write(lambda: self.site.store.update_items(items, posted=True))
        return web.json_response({"stored": len(items)})

    async def _delete_user(self, request: web.Request) -> web.Response:
        try:
            user = bodies.read_id(request.match_info["user"])
        except ValueError as error:
            raise RequestError(f"The user {error}.") from None
        with self.site.writes.admitted():
            deleted = await self.site.write(lambda: self.site.store.delete_user(user))
        return web.json_response({"deleted": deleted})

    async def _recommend(self, request: web.Request) -> web.Response:
        asked = bodies.parse(bodies.RECOMMEND, await read_body(request))
        name, version = self._model(asked.model)
        with self.batchers[name].admission.admitted():
            with captured() as warnings:
                query = _query(version, asked)
            found = await self._history(version, asked, query.at)
            if found is None:
                warnings.append(WITHOUT_HISTORY)
            history, used = found or (JoinedHistory(""), 0)
            at = np.array([query.at or 0.0])
            signature, inputs = recommending.query_inputs(version.service, [history], at, query)
            outputs = await self.batchers[name].run(version, signature, inputs)
        return _listed(name, version, outputs, query, used, warnings)

    async def _similar(self, request: web.Request) -> web.Response:
        asked = bodies.parse(bodies.SIMILAR, await read_body(request))
        name, version = self._model(asked.model)
        with self.batchers[name].admission.admitted():
            with captured() as warnings:
                rules = read_rules(version.service, where=asked.where, max_per=asked.max_per)
            query = Query(asked.top_k, **rules)
            signature, inputs = recommending.similar_inputs(version.service, asked.item, query)
            if asked.item not in version.ids:
                raise RequestError(f"The model knows no item {asked.item!r}.", HTTPStatus.NOT_FOUND)
            outputs = await self.batchers[name].run(version, signature, inputs)
        return _listed(name, version, outputs, query, 0, warnings)

    async def _history(
        self, version: LiveVersion, asked: bodies.Recommend, at: float | None
    ) -> tuple[JoinedHistory, int] | None:
        if (user := asked.user) is None:
            return version.history(_given_history(asked.history or (), at))
        if self.site.away:
            return None
        # As in a file, a row that repeats another in all its cells is a copy.
        return await self.site.read(
            lambda: version.history(dict.fromkeys(self.site.store.history(user, at)))
        )

    def _live(self) -> dict[str, LiveVersion]:
        versions = {name: model.current for name, model in self.models.items()}
        return {name: each for name, each in versions.items() if isinstance(each, LiveVersion)}

    def _model(self, name: str | None) -> tuple[str, LiveVersion]:
        versions = self._live()
        if name is None and len(versions) == 1:
            [name] = versions
        if name is None or name not in versions:
            status = HTTPStatus.BAD_REQUEST if name is None else HTTPStatus.NOT_FOUND
            raise RequestError(f"Field 'model': give one of {', '.join(versions)}.", status)
        return name, versions[name]

    def _require_numbers(self, rows: Sequence[Fields]) -> None:
        """Where a model has a number or a flag, another value would count as none."""
        known = {each for version in self._live().values() for each in version.setup.attributes}
        for name, type in sorted(each for each in known if each.is_number):
            cells = pd.Series([fields.get(name, "") for fields in rows], dtype="str")
            if len(wrong := np.flatnonzero((cells != "") & np.isnan(parse_numbers(cells)))):
                form = "true or false" if type == "flag" else "a number"
                raise bodies.refusal((int(wrong[0]), name), f"should be {form}")


def _stored_events(events: Sequence[bodies.Event]) -> Iterator[Event]:
    """Those with no time share the present one, but that a repeat comes a microsecond later."""
    now, repeats = time.time_ns() // 1000, Counter[tuple[str, str, str]]()
    for event in events:
        if event.time is None:
            key = event.user, event.item, event.kind
            moment = now + repeats[key]
            repeats[key] += 1
        else:
            moment = round(event.time * 1e6)
        yield Event(
            event.user,
            event.item,
            moment,
            event.kind,
            bool(event.clicked),
            event.impression or "",
            event.id,
        )


def _fields(row: int, item: bodies.Item) -> Fields:
    extra = item.model_extra or {}
    if len(extra) > bodies.MAX_FIELDS:
        raise bodies.refusal((row,), f"has more than {bodies.MAX_FIELDS} fields")
    fields = {
        name: value if name in TIME_FIELDS else value or ""
        for name, value in vars(item).items()
        if name in item.model_fields_set and name != "item"
    }
    for given, value in extra.items():
        name = fold_name(given).replace("=", "_")
        if (ours := _OTHER_SPELLINGS.get(name, name)) in bodies.Item.model_fields:
            raise bodies.refusal((row, given), f"write it as {ours!r}")
        if not 0 < len(name) <= bodies.MAX_NAME:
            raise bodies.refusal((row, given), f"a name has 1 to {bodies.MAX_NAME} characters")
        fields[name] = value
    return fields


def _query(version: LiveVersion, asked: bodies.Recommend) -> Query:
    rules = read_rules(version.service, asked.seen, asked.where, asked.max_per, asked.category)
    age: Any = asked.max_age
    if isinstance(age, float):
        if not 0 <= age < LAST_TIME:
            raise bodies.refusal(("max_age",), "should be a number of seconds, or such as 2d")
        age = timedelta(seconds=age) or None
    query = read_query(asked.top_k, None, age, asked.exclude or (), rules)
    query = replace(query, at=asked.at or None)
    recommending.check_query(version.service, query)
    return query


def _given_history(
    history: Sequence[str | bodies.PastEvent], at: float | None
) -> list[tuple[str, float, str]]:
    events = [
        (each, 0.0, "") if isinstance(each, str) else (each.item, each.time or 0.0, each.kind)
        for each in history
    ]
    if len({bool(time) for _, time, _ in events}) > 1:
        raise bodies.refusal(("history",), "give a time for all of its events, or for none")
    return sorted((each for each in events if not at or each[1] < at), key=lambda each: each[1])


def _listed(
    name: str, version: LiveVersion, outputs: Arrays, query: Query, used: int, warnings: list[str]
) -> web.Response:
    ids, scores = (outputs[each][0, : query.top_k].tolist() for each in ("items", "scores"))
    items = []
    for id, score in zip(map(bytes.decode, filter(None, ids)), scores, strict=False):
        stored = version.items.get(id)
        items.append({"item": id, "score": score, "title": stored and stored.fields.get("title")})
    answer = {"items": items, "model": name, "version": version.number, "history": used}
    return web.json_response(
        answer | ({"warnings": warnings} if warnings else {}),
        headers={VERSION_HEADER: str(version.number)},
    )
