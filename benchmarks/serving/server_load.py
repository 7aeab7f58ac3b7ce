"""`rec-tag serve` under load, on 127.0.0.1: `clients MODEL TEST` or `refreshes MODEL LOG`.

Each client sends one row, and sends the next when it has the answer.
"""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np

from benchmarks.serving.requests import sample_requests
from rec_tag.export import versions

CLIENTS = 16
TURNS, TURN_SECONDS = 3, 4  # A machine's speed drifts, so one client and many take turns.
LEAST_SECONDS, LEAST_REFRESHES, SETTLING_SECONDS = 60, 5, 3
REC_TAG = Path(sys.executable).with_name("rec-tag")


@contextmanager
def served(*arguments: Path | str) -> Iterator[tuple[str, int]]:
    """The first model's URL, and the server's process id."""
    command = [REC_TAG, "serve", *arguments, "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0], server.pid
        finally:
            server.terminate()


async def load(
    url: str, bodies: list[str], clients: int, until: Awaitable[Any]
) -> dict[str, float]:
    ending = asyncio.ensure_future(until)
    times, errors, turns, started = [], [], cycle(bodies), time.perf_counter()

    async def client(session: aiohttp.ClientSession) -> None:
        while not ending.done():
            sent = time.perf_counter()
            try:
                async with session.post(f"{url}:predict", data=next(turns)) as response:
                    await response.read()
                times.append(time.perf_counter() - sent)
            except aiohttp.ClientError as error:
                errors.append(error)

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    p50, p99 = 1000 * np.percentile(times, [50, 99])
    seconds = time.perf_counter() - started
    counts = {"requests": len(times), "errors": len(errors)}
    return {**counts, "seconds": seconds, "rate": len(times) / seconds, "p50": p50, "p99": p99}


def request_bodies(base: Path, test: Path) -> list[str]:
    by_signature = sample_requests(versions.resolve(base), test, 1000)
    return [
        json.dumps({"signature_name": signature, "inputs": inputs})
        for requests in zip(*by_signature.values(), strict=True)
        for signature, inputs in zip(by_signature, requests, strict=True)
    ]


def clients(base: Path, test: Path) -> dict[str, Any]:
    """The turn with the median rate, for each number of clients."""
    bodies, turns = request_bodies(base, test), {1: [], CLIENTS: []}
    with served(base) as (url, _):
        for count in [*turns] * TURNS:
            turns[count].append(asyncio.run(load(url, bodies, count, asyncio.sleep(TURN_SECONDS))))
    return {
        "clients": {
            count: sorted(each, key=lambda turn: turn["rate"])[TURNS // 2]
            | {"errors": sum(turn["errors"] for turn in each)}
            for count, each in turns.items()
        }
    }


def gigabytes(process: int) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 2**20


async def publish_in_turn(url: str, process: int, base: Path, saved: list[Path]) -> list[float]:
    """Add a version soon after the last one is served. Return the server's memory under each."""
    memory, end = [], time.perf_counter() + LEAST_SECONDS
    async with aiohttp.ClientSession() as session:
        for number, folder in enumerate(cycle(saved), 2):
            await asyncio.sleep(SETTLING_SECONDS)
            memory.append(gigabytes(process))
            if len(memory) > LEAST_REFRESHES and time.perf_counter() > end:
                break
            draft = shutil.copytree(folder, base / ".draft", copy_function=os.link)
            draft.rename(base / str(number))
            versions.prune(base, keep=2)
            async with asyncio.timeout(120):
                while not await is_served(session, f"{url}/versions/{number}"):
                    await asyncio.sleep(0.2)
    return memory


async def is_served(session: aiohttp.ClientSession, version_url: str) -> bool:
    async with session.get(version_url) as response:
        return "AVAILABLE" in await response.text()


def refreshes(model: Path, log: Path) -> dict[str, Any]:
    """The refresh is saved beforehand, so that the server switches versions as often as it can."""

    async def measure(url: str, process: int) -> dict[str, Any]:
        publishing = asyncio.create_task(publish_in_turn(url, process, base, [refreshed, first]))
        return await load(url, bodies, CLIENTS, publishing) | {"gigabytes": await publishing}

    bodies, [items] = request_bodies(model, log), [*log.glob("news.tsv"), *log.glob("items.*")]
    with tempfile.TemporaryDirectory() as scratch:
        first = shutil.copytree(versions.resolve(model), Path(scratch, "saved", "1"))
        subprocess.run([REC_TAG, "refresh", first.parent, "--items", items, "--append"], check=True)
        refreshed = versions.resolve(first.parent)
        base = shutil.copytree(first, Path(scratch, "news", "1")).parent
        with served(base) as server:
            return asyncio.run(measure(*server))


if __name__ == "__main__":
    kind, *paths = sys.argv[1:]
    print(json.dumps({"clients": clients, "refreshes": refreshes}[kind](*map(Path, paths))))
