"""Finding what a Scorer holds, however deep in its attributes."""

import types
from collections.abc import Mapping
from typing import Any

import tensorflow as tf

_LEAVES = (str, bytes, int, float, tf.Variable)
# These lead to all of TensorFlow, or to all of Python.
_OPAQUE = (type, types.ModuleType, tf.Tensor, tf.Graph, tf.types.experimental.Callable)


def parts_of(owner: Any, kinds: type | tuple[type, ...]) -> list[Any]:
    """The objects of these kinds that `owner` holds in attributes, lists, tuples and mappings."""
    found, seen, pending = [], set(), [owner]
    while pending:
        part = pending.pop()
        if id(part) in seen or isinstance(part, _LEAVES):
            continue
        seen.add(id(part))
        if isinstance(part, kinds):
            found.append(part)
        elif isinstance(part, Mapping):
            pending.extend(part.values())
        elif isinstance(part, list | tuple):
            pending.extend(part)
        elif not isinstance(part, _OPAQUE):
            pending.extend(getattr(part, "__dict__", {}).values())
    return found
