"""Keeping TensorFlow's start-up notices off the terminal."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any


def quiet_tensorflow() -> None:
    """Set TF_CPP_MIN_LOG_LEVEL yourself to see what TensorFlow has to say."""
    if "TF_CPP_MIN_LOG_LEVEL" in os.environ or "tensorflow" in sys.modules:
        return
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    sys.meta_path.insert(0, _MutedImport())
    for name in ("tensorflow", "absl"):
        logging.getLogger(name).addFilter(lambda record: record.levelno >= logging.ERROR)


class _MutedImport:
    """Its C++ libraries write as they load, before they read that setting.

    Importing it up front, muted, would make a mistyped path wait seconds for its message.
    """

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "tensorflow":
            return None
        spec: Any = PathFinder.find_spec(name, path)
        if spec is not None:
            spec.loader.exec_module = _muted()(spec.loader.exec_module)
        return spec


@contextmanager
def _muted() -> Iterator[None]:
    standard_error = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)
