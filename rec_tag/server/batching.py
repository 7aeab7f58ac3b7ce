"""Running concurrent requests together, since a batch costs far less than its rows one by one.

No request waits on a timer: a batch takes in requests for as long as every thread is busy. Inputs
are never padded, because only requests whose rows have the same shapes share a batch.
"""

from __future__ import annotations

import asyncio
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Arrays
from rec_tag.server.admission import Admission
from rec_tag.server.models import Version

MAX_BATCH_ROWS = 64
# Of the rows times the longest row, since a model pads every row of a batch to the longest.
MAX_BATCH_BYTES = 2**19


@dataclass
class _Batch:
    parts: dict[asyncio.Future[Arrays], Arrays] = field(default_factory=dict)
    capacity: int = MAX_BATCH_ROWS

    def has_room(self, part: Arrays, capacity: int) -> bool:
        return sum(map(_rows, [*self.parts.values(), part])) <= min(self.capacity, capacity)


class Batcher:
    """Runs one model's batches, so that it waits for no other model.

    A request that is cancelled leaves its batch, unless that is running already.
    """

    def __init__(self, threads: int, max_wait: float) -> None:
        self.admission = Admission(threads, max_wait)
        self._threads = ThreadPoolExecutor(threads, "batch")
        self._idle = asyncio.Semaphore(threads)
        self._open: dict[Hashable, _Batch] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self, version: Version, signature: str, inputs: Arrays) -> Arrays:
        """The outputs for one request. A large one runs in parts, which take turns with others."""
        capacity = _capacity(inputs)
        parts = [
            await self._run_part(version, signature, _slice(inputs, start, capacity), capacity)
            for start in range(0, max(_rows(inputs), 1), capacity)
        ]
        padding = version.joined_input.padding if version.joined_input else {}
        return {
            name: _joined([part[name] for part in parts], padding.get(name)) for name in parts[0]
        }

    async def _run_part(
        self, version: Version, signature: str, part: Arrays, capacity: int
    ) -> Arrays:
        key = (version, signature, *(part[name].shape[1:] for name in sorted(part)))
        batch = self._open.get(key)
        if batch is None or not batch.has_room(part, capacity):
            batch = self._open[key] = _Batch()
            task = asyncio.create_task(self._run_batch(key, batch, version, signature))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        answer = asyncio.get_running_loop().create_future()
        batch.parts[answer], batch.capacity = part, min(batch.capacity, capacity)
        self.admission.rows += _rows(part)
        try:
            return await answer
        finally:
            self.admission.rows -= _rows(batch.parts.pop(answer))

    async def _run_batch(
        self, key: Hashable, batch: _Batch, version: Version, signature: str
    ) -> None:
        async with self._idle:
            if self._open.get(key) is batch:
                del self._open[key]
            if not (parts := dict(batch.parts)):
                return
            try:
                with self.admission.timing(sum(map(_rows, parts.values()))):
                    results = await asyncio.get_running_loop().run_in_executor(
                        self._threads, _run_together, version, signature, [*parts.values()]
                    )
            except Exception as error:  # Or its requests would wait for ever.
                results = [error] * len(parts)
        for answer, result in zip(parts, results, strict=True):
            if answer.cancelled():
                continue
            if isinstance(result, Exception):
                answer.set_exception(result)
            else:
                answer.set_result(result)


def _run_together(
    version: Version, signature: str, parts: Sequence[Arrays]
) -> list[Arrays | Exception]:
    inputs = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    try:
        outputs = version.run(signature, inputs)
    except tf.errors.OpError as error:
        if len(parts) == 1:
            return [error]
        # One request must not fail the others.
        return [_run_together(version, signature, [part])[0] for part in parts]
    starts = np.cumsum([0, *map(_rows, parts[:-1])])
    return [_slice(outputs, start, _rows(part)) for start, part in zip(starts, parts, strict=True)]


def _capacity(inputs: Arrays) -> int:
    """How many rows like the longest of these a batch may hold."""
    longest = sum(
        max(sum(map(len, row)) for row in array.reshape(len(array), -1).tolist())
        for array in inputs.values()
        if array.dtype == object and array.size
    )
    longest += sum(array[:1].nbytes for array in inputs.values())
    return min(max(MAX_BATCH_BYTES // max(longest, 1), 1), MAX_BATCH_ROWS)


def _joined(parts: list[np.ndarray], padding: object) -> np.ndarray:
    """A signature that takes joined values pads its outputs to the widest row of each part."""
    if len({part.shape[1:] for part in parts}) > 1:
        width = max(part.shape[1] for part in parts)
        parts = [
            np.hstack([part, np.full((len(part), width - part.shape[1]), padding, part.dtype)])
            for part in parts
        ]
    return np.concatenate(parts)


def _rows(arrays: Arrays) -> int:
    return len(next(iter(arrays.values())))


def _slice(arrays: Arrays, start: int, rows: int) -> Arrays:
    return {name: array[start : start + rows] for name, array in arrays.items()}
