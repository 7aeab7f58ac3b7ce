"""`rec-tag serve --store` on 127.0.0.1: `MODEL LOG [--store URL] [--parts ...] [ingest's flags]`.

The store holds the log. The events that are sent are generated: the user of one random row of the
log, with the item of another, at the present time.
"""

import argparse
import asyncio
import json
import os
import subprocess
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np
import psutil

from benchmarks.serving.server_load import CLIENTS, REC_TAG, gigabytes, served
from rec_tag.store import Store

TURNS, TURN_SECONDS = 5, 3
BATCH, WRITING_SECONDS = 100, 10
OVERLOAD, OVERLOAD_SECONDS = 5, 15
MIXED_MINUTES = 10
MIXED_RATES = {"lists": 5, "similar": 1, "events": 1, "items": 0.05}  # Requests a second.

type Call = Callable[[], Awaitable[Any]]


class Site:
    """Each public method is a part of the benchmark."""

    def __init__(
        self, session: aiohttp.ClientSession, url: str, process: int, store: Store
    ) -> None:
        self.session, self.model_url, self.process = session, url, process
        self.url, self.random = url.partition("/v1/")[0], np.random.default_rng(0)
        rows = store.events(0, store.head().position).query("user_id != ''")
        self.users, self.items = rows["user_id"].tolist(), rows["item"].tolist()
        self.kind = rows["kind"].mode()[0]
        asking = self.random.permutation(rows["user_id"].unique())[:2000].tolist()
        self.histories = [
            (user, "\t".join(each[0] for each in store.history(user))) for user in asking
        ]
        self.statuses: Counter[int] = Counter()

    async def lists(self) -> dict[str, float]:
        """By user, and with the same users' histories sent to `recommend_joined`, in turns."""
        turns = [
            [
                await self._closed_loop(call, CLIENTS, TURN_SECONDS)
                for call in (self._by_user, self._joined)
            ]
            for _ in range(TURNS + 1)
        ][1:]
        (rate, cpu), (joined_rate, joined_cpu) = np.median(turns, axis=0)
        ratio = np.median([by_user[0] / joined[0] for by_user, joined in turns])
        return {
            "rate": rate,
            "joined_rate": joined_rate,
            "ratio": ratio,
            "cpu_ms": cpu,
            "joined_cpu_ms": joined_cpu,
        }

    async def overload(self) -> dict[str, float]:
        """Requests arrive on a schedule, and their times run from it."""
        capacity = (await self._closed_loop(self._by_user, 4 * CLIENTS, 2 * TURN_SECONDS))[0]
        times = await self._open_loop(self._by_user, OVERLOAD * capacity, OVERLOAD_SECONDS)
        accepted = len(times) / OVERLOAD_SECONDS
        return {"capacity": capacity, "accepted": accepted, "p99": 1000 * np.percentile(times, 99)}

    async def events(self) -> dict[str, float]:
        """And how long after the last of them all are in the trends."""
        rate = BATCH * (await self._closed_loop(self._events, 4, WRITING_SECONDS))[0]
        return {"rate": rate, "counted_after": await self._seconds_until(self._all_counted)}

    async def freshness(self) -> dict[str, float]:
        """The longest of five waits for a new item, and for clicks to change its neighbours."""
        waits = []
        for _ in range(5):
            id, other = uuid.uuid4().hex, self._any(self.items)

            async def similar(id: str = id) -> Any:
                return (await self._post("/api/similar", {"item": id})).get("items")

            await self._post("/api/items", [{"item": id, "title": "A red mug"}])
            listed, before = await self._seconds_until(similar), await similar()

            async def has_changed(before: Any = before) -> bool:
                return (await similar())[0]["item"] != before[0]["item"]

            pairs = [{"user": f"{id}{n}", "item": item} for n in range(200) for item in (other, id)]
            await self._post("/api/events", pairs)
            waits.append([listed, await self._seconds_until(has_changed)])
        del self.statuses[404]
        return dict(zip(("item", "trend"), np.max(waits, axis=0), strict=True))

    async def mixed(self) -> dict[str, Any]:
        async def memory() -> list[float]:
            return [
                await asyncio.sleep(60) or gigabytes(self.process) for _ in range(MIXED_MINUTES)
            ]

        calls = {
            "lists": self._by_user,
            "similar": lambda: self._post("/api/similar", {"item": self._any(self.items)}),
            "events": lambda: self._events(20),
            "items": self._change_item,
        }
        loads = (
            self._open_loop(calls[name], rate, 60 * MIXED_MINUTES)
            for name, rate in MIXED_RATES.items()
        )
        cpu = self._cpu()
        sizes, times, *_ = await asyncio.gather(memory(), *loads)
        cores = (self._cpu() - cpu) / (60 * MIXED_MINUTES)
        p99, load = 1000 * np.percentile(times, 99), os.getloadavg()[0]
        return {"gigabytes": sizes, "p99": p99, "cores": cores, "load_average": load}

    def _any[T](self, values: list[T]) -> T:
        return values[self.random.integers(len(values))]

    def _cpu(self) -> float:
        return sum(psutil.Process(self.process).cpu_times()[:2])

    async def _post(self, path: str, body: Any) -> Any:
        async with self.session.post(self.url + path, json=body) as response:
            self.statuses[response.status] += 1
            return await response.json()

    def _by_user(self) -> Awaitable[Any]:
        return self._post("/api/recommend", {"user": self._any(self.histories)[0]})

    def _joined(self) -> Awaitable[Any]:
        body = {"signature_name": "recommend_joined", "instances": [self._any(self.histories)[1]]}
        return self._post(f"{self.model_url.removeprefix(self.url)}:predict", body)

    def _events(self, count: int = BATCH) -> Awaitable[Any]:
        rows, batch = self.random.integers(len(self.users), size=(count, 2)), uuid.uuid4().hex
        events = [
            {"user": self.users[a], "item": self.items[b], "kind": self.kind, "id": f"{batch}{n}"}
            for n, (a, b) in enumerate(rows.tolist())
        ]
        return self._post("/api/events", events)

    def _change_item(self) -> Awaitable[Any]:
        return self._post(
            "/api/items", [{"item": self._any(self.items), "price": self.random.random()}]
        )

    async def _all_counted(self) -> bool:
        await asyncio.sleep(0.3)  # The server asks the store four times a second.
        async with self.session.get(f"{self.url}/metrics") as response:
            lines = (await response.text()).splitlines()
        return any(each.startswith("rec_tag_uncounted") and each.endswith(" 0.0") for each in lines)

    async def _seconds_until(self, is_done: Call) -> float:
        started = time.perf_counter()
        async with asyncio.timeout(120):
            while not await is_done():
                await asyncio.sleep(0.05)
        return time.perf_counter() - started

    async def _closed_loop(self, call: Call, clients: int, seconds: float) -> tuple[float, float]:
        """Answers of 200 a second, and the server's processor time for each in milliseconds."""
        started, cpu, before = time.perf_counter(), self._cpu(), self.statuses[200]

        async def client() -> None:
            while time.perf_counter() < started + seconds:
                await call()

        await asyncio.gather(*(client() for _ in range(clients)))
        count = self.statuses[200] - before
        return count / (time.perf_counter() - started), 1000 * (self._cpu() - cpu) / count

    async def _open_loop(self, call: Call, rate: float, seconds: float) -> list[float]:
        """The times of the accepted requests."""
        times = []

        async def send(due: float) -> None:
            if "error" not in await call():
                times.append(time.perf_counter() - due)

        async with asyncio.TaskGroup() as requests:
            for due in time.perf_counter() + np.arange(0, seconds, 1 / rate):
                if (early := due - time.perf_counter()) > 0:
                    await asyncio.sleep(early)
                requests.create_task(send(due))
        return times


async def measure(url: str, process: int, store: Store, parts: list[str]) -> dict[str, Any]:
    results = {}
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        site = Site(session, url, process, store)
        for part in parts:
            site.statuses.clear()
            results[part] = await getattr(site, part)() | {"statuses": dict(site.statuses)}
    return results


def main() -> None:
    parts = ["lists", "overload", "freshness", "events", "mixed"]
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("model", type=Path)
    parser.add_argument("log", type=Path)
    parser.add_argument("--store", help="an empty database; by default a new SQLite file")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    arguments, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        address = arguments.store or f"{scratch}/site.db"
        ingest = [REC_TAG, "ingest", "--store", address, "--data", arguments.log, *flags]
        subprocess.run(ingest, check=True)
        with served(arguments.model, "--store", address) as server, Store(address) as store:
            results = asyncio.run(measure(*server, store, arguments.parts))
    print(json.dumps(results))


if __name__ == "__main__":
    main()
