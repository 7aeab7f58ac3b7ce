"""`rec-tag serve` under load, on 127.0.0.1: `clients MODEL TEST` or `refreshes MODEL TEST`.

Each client sends one row, and sends the next when it has the answer.
"""

import asyncio
import json
import multiprocessing
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np

import rec_tag
from benchmarks.serving.requests import sample_requests
from rec_tag.export import versions

CLIENTS = 16
TURNS, TURN_SECONDS = 3, 4  # A machine's speed drifts, so one client and many take turns.
REFRESH_SECONDS = 60


@contextmanager
def served(base: Path) -> Iterator[tuple[str, int]]:
    """The model's URL, and the server's process id."""
    command = [str(Path(sys.executable).with_name("rec-tag")), "serve", str(base), "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0], server.pid
        finally:
            server.terminate()


async def load(url: str, bodies: list[str], clients: int, seconds: float) -> dict[str, float]:
    times, errors, turns, started = [], [], cycle(bodies), time.perf_counter()

    async def client(session: aiohttp.ClientSession) -> None:
        while (sent := time.perf_counter()) < started + seconds:
            try:
                async with session.post(f"{url}:predict", data=next(turns)) as response:
                    await response.read()
                times.append(time.perf_counter() - sent)
            except aiohttp.ClientError as error:
                errors.append(error)

    async with aiohttp.ClientSession(raise_for_status=True) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    p50, p99 = 1000 * np.percentile(times, [50, 99])
    rate = len(times) / (time.perf_counter() - started)
    return {"requests": len(times), "errors": len(errors), "rate": rate, "p50": p50, "p99": p99}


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
            turns[count].append(asyncio.run(load(url, bodies, count, TURN_SECONDS)))
    return {
        "clients": {
            count: sorted(each, key=lambda turn: turn["rate"])[TURNS // 2]
            | {"errors": sum(turn["errors"] for turn in each)}
            for count, each in turns.items()
        }
    }


def keep_refreshing(base: Path, test: Path, ready: Event, done: Event) -> None:
    model = rec_tag.load(base)
    model.refresh(test / "news.tsv", append=True)
    ready.set()
    while not done.is_set():
        model.refresh(test / "news.tsv", append=True)
        model.save(base, keep=2)


async def memory_by_version(url: str, process: int) -> dict[str, float]:
    """The server's least memory in GB while each version answered, so when no other was loading."""
    least, end = {}, time.perf_counter() + REFRESH_SECONDS
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        while time.perf_counter() < end:
            async with session.get(url) as response:
                [status] = (await response.json())["model_version_status"]
            kilobytes = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process}/status").read_text())
            version = status["version"]
            least[version] = min(least.get(version, np.inf), int(kilobytes[1]) / 2**20)
            await asyncio.sleep(0.2)
    return least


def refreshes(model: Path, test: Path) -> dict[str, Any]:
    async def measure(url: str, process: int) -> dict[str, Any]:
        answered, memory = await asyncio.gather(
            load(url, bodies, CLIENTS, REFRESH_SECONDS), memory_by_version(url, process)
        )
        return {**answered, "gigabytes_by_version": list(memory.values())}

    bodies, processes = request_bodies(model, test), multiprocessing.get_context("spawn")
    ready, done = processes.Event(), processes.Event()
    with tempfile.TemporaryDirectory() as scratch:
        base = shutil.copytree(versions.resolve(model), Path(scratch, "news", "1")).parent
        refresher = processes.Process(target=keep_refreshing, args=(base, test, ready, done))
        with served(base) as server:
            refresher.start()
            try:
                if not ready.wait(600):
                    raise TimeoutError("The first refresh did not finish.")
                return asyncio.run(measure(*server))
            finally:
                done.set()
                refresher.join()


if __name__ == "__main__":
    kind, *paths = sys.argv[1:]
    print(json.dumps({"clients": clients, "refreshes": refreshes}[kind](*map(Path, paths))))
