"""A served version whose state can change, as that of a model in Python can."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef

from rec_tag.contracts import Arrays, Service
from rec_tag.server.models import Version
from rec_tag.tasks.click.catalogue import state


class WritableVersion(Version):
    """`service` has a copy of the session's state, and `publish` writes its changes back."""

    usual = ("recommend_query", "similar_query", "encode")  # Those that the /api/ routes need.

    def __init__(self, folder: Path, number: int, previous: Version | None = None) -> None:
        self._lock = _ReadWriteLock()
        super().__init__(folder, number, previous)
        variables = dict(state.as_variables(self._session.run(self._reads)))
        signatures = {name: partial(self._call, name) for name in self.signatures}
        self.service: Service[Any] = Service(signatures, self.manifest.facts, variables)
        self.publish()  # Its first run is slow too.

    def run(self, signature: str, inputs: Arrays) -> Arrays:
        # Without the lock, or a change and all requests after it would wait. So it may fail.
        with suppress(tf.errors.InvalidArgumentError):
            self._warm_up(signature)
        with self._lock.reading():
            return super().run(signature, inputs)

    def publish(self) -> None:
        """Between two batches, so that none reads half of a change.

        All variables are written: the session takes seconds to prepare for each new set of them.
        """
        feeds = {
            write.inputs[1]: state.view(self.service.state[name])
            for name, write in self._writes.items()
        }
        with self._lock.writing():
            self._session.run([*self._writes.values()], feeds)

    def _loaded(self, saved: MetaGraphDef) -> None:
        self._reads, self._writes = {}, {}
        for name, handle in _state_handles(self._session.graph, saved).items():
            dtype = handle.op.get_attr("dtype")
            self._reads[name] = tf.raw_ops.ReadVariableOp(resource=handle, dtype=dtype)
            value = tf.compat.v1.placeholder(dtype)
            self._writes[name] = tf.raw_ops.AssignVariableOp(resource=handle, value=value)

    def _call(self, signature: str, **inputs: tf.Tensor) -> Arrays:
        return self.run(signature, {name: np.asarray(each) for name, each in inputs.items()})


def _state_handles(graph: tf.Graph, saved: MetaGraphDef) -> dict[str, tf.Tensor]:
    """The op that restores a checkpoint takes its path, and then a variable for each key."""
    restore = graph.get_operation_by_name(saved.saver_def.restore_op_name)
    [keys] = (
        node.attr["value"].tensor.string_val
        for function in saved.graph_def.library.function
        if function.signature.name == restore.get_attr("f").name
        for node in function.node_def
        if node.name == "RestoreV2/tensor_names"
    )
    return {
        key.decode().split("/")[1]: handle
        for key, handle in zip(keys, restore.inputs[1:], strict=False)
        if key.startswith(b"state/")
    }


class _ReadWriteLock:
    """Many may read, or one may write. A writer that waits keeps new readers out."""

    def __init__(self) -> None:
        self._entrance, self._left, self._readers = threading.Lock(), threading.Condition(), 0

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._entrance, self._left:
            self._readers += 1
        try:
            yield
        finally:
            with self._left:
                self._readers -= 1
                self._left.notify()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._entrance, self._left:
            self._left.wait_for(lambda: not self._readers)
            yield
