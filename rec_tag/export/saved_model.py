"""A Service to a SavedModel, and back."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tensorflow as tf
import tensorflow_text  # noqa: F401  Registers the tokenizers' ops, which loading needs.
from google.protobuf.message import DecodeError

from rec_tag.contracts import Metadata, Service
from rec_tag.errors import StorageError
from rec_tag.export.batching_config import write_batching_config
from rec_tag.export.half_precision import free_with, narrowed
from rec_tag.export.parts import parts_of

RESOURCES = (tf.saved_model.experimental.TrackableResource, tf.saved_model.Asset)


def write_service(service: Service, folder: Path) -> None:
    """Save the signatures with just what they use.

    Tracking the Keras models themselves would also trace and store their Python call paths.
    """
    root = tf.Module()
    root.state = dict(service.state)
    root.weights = [narrowed(each, f"weight_{n}") for n, each in enumerate(_frozen(service))]
    root.resources = parts_of(service.parts, RESOURCES)
    root.net = service.net
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    with as_storage_error(folder), _without_notes():
        tf.saved_model.save(root, str(folder), dict(service.signatures), options)
    write_batching_config(folder)


def _frozen(service: Service) -> list[tf.Variable]:
    """The signatures' variables, but for those that Python reads by name or as a net's weights."""
    functions: list[Any] = list(service.signatures.values())
    named = [*service.state.values(), *getattr(service.net, "net_weights", ())]
    skipped = {id(each.handle) for each in [*named, *getattr(service.net, "input_weights", ())]}
    used = {id(each.handle): each for function in functions for each in function.variables}
    return [each for key, each in used.items() if key not in skipped]


@contextmanager
def _without_notes() -> Iterator[None]:
    """TensorFlow would announce the hidden folder that a save is drafted in."""
    logger = tf.get_logger()
    level = logger.level
    logger.setLevel(max(level, logging.WARNING))
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def as_storage_error(folder: Path) -> Iterator[None]:
    """Report TensorFlow's failure to write the draft `folder` as a StorageError."""
    try:
        yield
    except tf.errors.OpError as error:
        raise StorageError(f"Can't save to {folder.parent}: {error.message}") from error


def read_service(folder: Path, metadata: Metadata) -> Service:
    """Load what `write_service` saved, or raise StorageError."""
    try:
        root = tf.saved_model.load(str(folder))
    except (OSError, ValueError, RuntimeError, IndexError, DecodeError, tf.errors.OpError) as error:
        reason = str(error).splitlines()[0]
        raise StorageError(f"The model in {folder} is damaged ({reason}).") from error
    free_with(root, parts_of(root, RESOURCES))
    net = getattr(root, "net", None)
    return Service(dict(root.signatures), metadata, dict(root.state), parts=root, net=net)
