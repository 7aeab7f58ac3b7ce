"""The devices and hosts that train together."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Arrays, RowStep
from rec_tag.errors import OptionError
from rec_tag.training.checkpoints import numbered, unnumbered

_NUMBERS_PER_MESSAGE = 2**24
MIN_SHARED_ROWS = 64
_alone = ContextVar("alone", default=False)  # While the other workers wait for the chief.


@dataclass(frozen=True)
class Cluster:
    """Every worker runs the same code. What they must agree on comes from the chief."""

    strategy: tf.distribute.Strategy

    @property
    def has_workers(self) -> bool:
        return isinstance(self.strategy, tf.distribute.MultiWorkerMirroredStrategy)

    @property
    def is_chief(self) -> bool:
        return not self.has_workers or self.strategy.extended.should_checkpoint

    def from_chief(self, step: Callable[[], Arrays]) -> Arrays:
        """The chief runs `step`. The others wait for it, and get its arrays."""
        if not self.has_workers:
            return step()
        alone = _alone.set(True)
        try:
            arrays = step() if self.is_chief else None
        finally:
            _alone.reset(alone)
        return self._broadcast(arrays)

    def shared(self, step: RowStep, count: int) -> list[np.ndarray]:
        """As `Context.shared`. In a step that the chief runs alone, it takes all the rows."""
        if not self._works_together or count < MIN_SHARED_ROWS:
            return list(step(np.arange(count)))
        resolver = self.strategy.cluster_resolver
        hosts = resolver.cluster_spec().as_dict()
        chiefs, workers = (len(hosts.get(role, ())) for role in ("chief", "worker"))
        own, size = resolver.task_id + chiefs * (resolver.task_type == "worker"), chiefs + workers
        results = step(np.arange(own, count, size))
        whole = [np.empty_like(part, shape=(count, *part.shape[1:])) for part in results]
        for worker in range(size):
            parts = self._broadcast(numbered("", list(results)) if worker == own else None)
            for array, part in zip(whole, unnumbered("", parts), strict=True):
                array[worker::size] = part
        return whole

    def everywhere(self, flags: np.ndarray) -> np.ndarray:
        """Which of the `flags` [N] are set on every worker."""
        if not self._works_together or not len(flags):
            return flags
        return self._sum((~flags).astype(np.int64)) == 0

    def all_equal(self, digest: str) -> bool:
        """Whether every worker has the same `digest`."""
        chiefs = self.from_chief(lambda: {"digest": np.array(digest)})["digest"].item()
        return not self.has_workers or not self._sum(np.array([digest != chiefs], np.int64)).item()

    def wait_for_all(self) -> None:
        """Return once every worker has made this call."""
        self.from_chief(dict)

    @property
    def _works_together(self) -> bool:
        return self.has_workers and not _alone.get()

    def _broadcast(self, arrays: Arrays | None) -> Arrays:
        """One worker gives `arrays`, the others None, and all get them."""
        packed = io.BytesIO()
        if arrays is not None:
            np.savez(packed, allow_pickle=False, **arrays)
        size = self._sum(np.array([packed.tell()], np.int64)).item()
        numbers = np.frombuffer(packed.getvalue().ljust(size + -size % 8, b"\0"), np.int64)
        parts = np.array_split(numbers, -(-len(numbers) // _NUMBERS_PER_MESSAGE))
        received = b"".join(self._sum(part).tobytes() for part in parts)[:size]
        with np.load(io.BytesIO(received), allow_pickle=False) as stored:
            return dict(stored)

    def _sum(self, numbers: np.ndarray) -> np.ndarray:
        """The sum over the workers. Only each worker's first device adds its numbers."""
        devices = len(self.strategy.extended.worker_devices)

        def of_device(replica: tf.distribute.experimental.ValueContext) -> tf.Tensor:
            return tf.constant(numbers * (replica.replica_id_in_sync_group % devices == 0))

        values = self.strategy.experimental_distribute_values_from_function(of_device)
        return self.strategy.reduce("SUM", values, axis=None).numpy()


@cache
def find_cluster() -> Cluster:
    """The hosts of TF_CONFIG, or else this one's devices. Call it before TensorFlow's first op."""
    if _has_other_workers():
        return Cluster(tf.distribute.MultiWorkerMirroredStrategy())
    if len(tf.config.list_logical_devices("GPU")) > 1:
        return Cluster(tf.distribute.MirroredStrategy())
    return Cluster(tf.distribute.get_strategy())


def _has_other_workers() -> bool:
    try:
        settings = json.loads(os.environ.get("TF_CONFIG") or "{}")
        hosts = settings.get("cluster", {})
        if hosts:
            hosts[settings["task"]["type"]][settings["task"]["index"]]
        return sum(len(hosts.get(role, [])) for role in ("chief", "worker")) > 1
    except ValueError, LookupError, TypeError, AttributeError:
        raise OptionError(
            'TF_CONFIG should be JSON such as {"cluster": {"worker": ["a:2222", "b:2222"]}, '
            '"task": {"type": "worker", "index": 0}}, in which the task is one of the hosts.'
        ) from None
