"""The check between writing a model and publishing it: Serving picks a new version up at once."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Service
from rec_tag.errors import StorageError
from rec_tag.export.saved_model import read_service
from rec_tag.export.warm_up import Request
from rec_tag.ops.optimising import unoptimised
from rec_tag.text.batches import in_threads

_TAKE_TITLES = {"serving_default", "score_titles_joined", "encode"}
_ID_INPUTS = {"history", "candidates", "item", "exclude"}
_IDS_PER_ROW = 4


def verify(service: Service, folder: Path, requests: dict[str, Request]) -> None:
    """Raise StorageError unless the copy in `folder` answers as `service` does."""
    copy, requests = read_service(folder, service.metadata), with_real_ids(service, requests)
    requests = {name: requests[name] for name in _covering_signatures(service, requests)}
    # A signature's first call is slow, and takes one core.
    with unoptimised():
        problems = in_threads(
            lambda name: _problem(service, copy, name, requests[name]), list(requests), "Checking"
        )
    for name, problem in zip(requests, problems, strict=True):
        if problem:
            raise StorageError(
                f"Nothing was saved to {folder.parent}: once reloaded, the signature {name} "
                f"{problem}. rec_tag.testing.check_model looks for such faults in a model."
            )


def _covering_signatures(service: Service, names: Iterable[str]) -> list[str]:
    """Saving can lose variables and tables, so a signature that reads no others needs no check."""
    functions: dict[str, Any] = {name: service.signatures[name] for name in names}
    reads = {name: {*map(id, function.captured_inputs)} for name, function in functions.items()}
    chosen: list[str] = []
    for name in sorted(reads, key=lambda name: (-len(reads[name]), -len(functions[name].inputs))):
        if not any(reads[name] <= reads[other] for other in chosen):
            chosen.append(name)
    return chosen


def with_real_ids(service: Service, requests: dict[str, Request]) -> dict[str, Request]:
    """`requests`, with ids from the catalogue wherever a click model's signatures take ids.

    An unknown id gets the padding score, which any copy of any model would agree on.
    """
    if "ids" not in service.state:
        return requests
    catalogue, rng = service.state["ids"].numpy(), np.random.default_rng(0)

    def replaced(name: str, given: tf.Tensor) -> tf.Tensor:
        if given.dtype != tf.string:
            return given
        if name not in _ID_INPUTS:
            return tf.fill(given.shape, "")
        ids = tf.constant(rng.choice(catalogue, (len(given), _IDS_PER_ROW)), tf.string)
        if name == "item":
            return ids[:, 0]
        return ids if given.shape.rank == 2 else tf.strings.reduce_join(ids, 1, separator="\t")

    return requests | {
        signature: {name: replaced(name, given) for name, given in request.items()}
        for signature, request in requests.items()
        if signature not in _TAKE_TITLES or not service.metadata["title_dimensions"]
    }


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
