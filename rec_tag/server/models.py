"""The versions that are being served, and the switch from one to the next."""

import gc
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import tensorflow as tf
import tensorflow_text  # noqa: F401  Registers the tokenizers' ops, which loading needs.
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef

from rec_tag.contracts import Arrays
from rec_tag.errors import StorageError
from rec_tag.export.manifest import MANIFEST, Manifest
from rec_tag.export.versions import versions
from rec_tag.export.warm_up import read_warm_up
from rec_tag.progress import logger
from rec_tag.tasks import TASKS

type Load = Callable[[Path, int, Version | None], Version]  # The last is the one that it replaces.
type Stamp = frozenset[tuple[Path, int, int]]  # Each file's path, size and time.


class Version:
    """A saved version in a session of its own, as in TF Serving.

    A session frees its memory when the last request that uses it is done. `tf.saved_model.load`
    would leave its functions in the process's one eager context.

    A signature's first run takes seconds, so only some are warmed up at once: the `usual` ones,
    and those that the version before it has run.

    Attributes:
        warm: The signatures that have been run.
    """

    usual: tuple[str, ...] = ("serving_default", "recommend_joined")

    def __init__(self, folder: Path, number: int, previous: Version | None = None) -> None:
        self.number = number
        self.manifest = Manifest.read(folder)
        self.joined_input = TASKS[self.manifest.task].joined_input
        self._session = tf.compat.v1.Session(graph=tf.Graph())
        with self._session.graph.as_default():
            saved = tf.compat.v1.saved_model.load(self._session, ["serve"], str(folder))
            self._loaded(saved)
        self.signatures = dict(saved.signature_def)
        self._warm_ups, self.warm = dict(read_warm_up(folder)), frozenset[str]()
        for signature in {*self.usual, *(previous.warm if previous else ())}:
            self._warm_up(signature)

    def run(self, signature: str, inputs: Arrays) -> Arrays:
        """Call a signature. Several threads may do so at once."""
        self.warm |= {signature}
        return self._run(signature, inputs)

    def _run(self, signature: str, inputs: Arrays) -> Arrays:
        tensors = self.signatures[signature]
        return self._session.run(
            {name: tensors.outputs[name].name for name in sorted(tensors.outputs)},
            {tensors.inputs[name].name: array for name, array in inputs.items()},
        )

    def _warm_up(self, signature: str) -> None:
        if signature not in self.warm and signature in self._warm_ups:
            self._run(signature, self._warm_ups[signature])
            self.warm |= {signature}

    def _loaded(self, saved: MetaGraphDef) -> None:
        """A subclass may add to the graph here."""


class Failure(NamedTuple):
    stamp: Stamp
    reason: str


class ServedModel:
    """The newest version of a base path that loads, or else the one version that `path` is.

    Attributes:
        current: The version that takes new requests. Earlier ones finish those that they have.
        failures: Why each newer version didn't load, by its number.

    Raises:
        StorageError: No version loads.
    """

    current: Version

    def __init__(self, name: str, path: Path, load: Load) -> None:
        self.name, self.path, self._load_version = name, path, load
        self.failures: dict[int, Failure] = {}
        self._loaded: tuple[int, Stamp] | None = None
        self._has_garbage = False
        self.update()
        if self._loaded is None:
            raise StorageError(f"No version in {path} can be served. Train or copy it again.")

    def update(self) -> None:
        """Look at the folder, and switch versions if it has changed. This can take seconds."""
        if self._has_garbage:
            gc.collect()  # An old version's graph refers to itself.
            self._has_garbage = False
        failures = {}
        for number, folder in self._newest_first():
            stamp = _stamp(folder)
            if self._loaded == (number, stamp):
                break
            # A version that was still being copied is tried again when its files change.
            known = self.failures.get(number)
            failure = known if known and known.stamp == stamp else self._load(number, folder, stamp)
            if failure:
                failures[number] = failure
            if self._loaded and self._loaded[0] == number:
                break
        self.failures = failures

    def _newest_first(self) -> list[tuple[int, Path]]:
        if (self.path / MANIFEST).exists():
            return [(int(self.path.name) if self.path.name.isdecimal() else 1, self.path)]
        return [(int(folder.name), folder) for folder in reversed(versions(self.path))]

    def _load(self, number: int, folder: Path, stamp: Stamp) -> Failure | None:
        self._has_garbage = True
        try:
            previous = self.current if self._loaded else None
            self.current = self._load_version(folder, number, previous)
        except Exception as error:  # Damaged files raise all sorts, and none may end the server.
            reason = str(error).strip().partition("\n")[0][:300] or type(error).__name__
            logger.warning(f"Can't load {folder}, so it is not served: {reason}")
            return Failure(stamp, reason)
        self._loaded = number, stamp
        logger.info(f"Loaded version {number} of {self.name}.")
        return None


def _stamp(folder: Path) -> Stamp:
    files = set()
    with suppress(OSError):  # The folder may be deleted meanwhile.
        for path in filter(Path.is_file, folder.rglob("*")):
            files.add((path, path.stat().st_size, path.stat().st_mtime_ns))
    return frozenset(files)
