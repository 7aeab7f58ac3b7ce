"""What a saved model has to do in TF Serving, checked through Serving's own loader."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Service
from rec_tag.export.warm_up import generated_requests
from rec_tag.testing.loader import Servable

UNPORTABLE_OPS = ("PyFunc", "EagerPyFunc", "Cudnn")
ODD_TEXTS = {
    "empty strings": b"",
    "invalid UTF-8": b"caf\xe9 \xff\xfe",
    "a text of 10 MB": b"very long " * 2**20,
}


def check_serves(folder: Path, service: Service) -> None:
    """The copy in `folder` answers as `service` does, and gives finite answers to odd requests."""
    with closing(Servable(folder)) as servable:
        if unportable := sorted(op for op in servable.ops if op.startswith(UNPORTABLE_OPS)):
            raise AssertionError(f"The export has ops that a CPU server can't run: {unportable}.")
        for signature, request in generated_requests(service).items():
            found = servable(signature, **request)
            for name, expected in service.signatures[signature](**request).items():
                if expected.dtype.is_floating:
                    message = f"In Serving's loader, {signature} gives other {name}."
                    np.testing.assert_allclose(found[name], expected, 1e-4, 1e-4, err_msg=message)
            for oddity, odd in _odd_requests(request):
                outputs = servable(signature, **odd).values()
                if not all(np.isfinite(o).all() for o in outputs if o.dtype.kind == "f"):
                    raise AssertionError(f"{signature} is not finite for {oddity}.")


def _odd_requests(request: dict[str, tf.Tensor]) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "an empty batch", {name: tensor[:0] for name, tensor in request.items()}
    if all(tensor.dtype != tf.string for tensor in request.values()):
        yield "all padding", {name: 0 * tensor for name, tensor in request.items()}
        return
    for oddity, text in ODD_TEXTS.items():
        yield oddity, {name: tf.fill([1] * t.shape.rank, text) for name, t in request.items()}
