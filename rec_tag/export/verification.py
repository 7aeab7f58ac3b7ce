"""The check between writing a model and publishing it: Serving picks a new version up at once."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Service
from rec_tag.errors import StorageError
from rec_tag.export.saved_model import read_service
from rec_tag.export.warm_up import Request
from rec_tag.text.batches import in_threads


def verify(service: Service, folder: Path, requests: dict[str, Request]) -> None:
    """Raise StorageError unless the copy in `folder` answers as `service` does."""
    copy = read_service(folder, service.metadata)
    # A signature's first call is slow, and takes one core.
    problems = in_threads(
        lambda name: _problem(service, copy, name, requests[name]), list(requests), "Checking"
    )
    for name, problem in zip(requests, problems, strict=True):
        if problem:
            raise StorageError(
                f"Nothing was saved to {folder.parent}: once reloaded, the signature {name} "
                f"{problem}. rec_tag.testing.check_model looks for such faults in a model."
            )


def _problem(service: Service, copy: Service, signature: str, request: Request) -> str | None:
    try:
        # Twice, because an item can expire between the two calls of a `recommend`.
        same = any(_answer_alike(service, copy, signature, request) for _ in range(2))
    except tf.errors.OpError as error:
        return f"fails ({type(error).__name__})"
    return None if same else "gives other scores than the trained model"


def _answer_alike(service: Service, copy: Service, signature: str, request: Request) -> bool:
    """Names are not compared: a rounding error may swap two that tie."""
    found, expected = (each.signatures[signature](**request) for each in (copy, service))
    return all(
        found[name].shape == output.shape and np.allclose(found[name], output, 1e-3, 1e-3)
        for name, output in expected.items()
        if output.dtype.is_floating
    )
