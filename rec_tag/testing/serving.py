"""What a saved model has to do in TF Serving, checked through Serving's own loader."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from rec_tag.contracts import Service
from rec_tag.export.verification import with_real_ids
from rec_tag.export.warm_up import generated_requests
from rec_tag.testing.loader import Servable

# These need Python, a GPU, or ICU's data files, which the image of Serving 2.20 lacks.
UNPORTABLE_OPS = ("PyFunc", "EagerPyFunc", "Cudnn", "CaseFoldUTF8", "NormalizeUTF8:NFK")
ODD_TEXTS = {
    "empty strings": b"",
    "invalid UTF-8": b"caf\xe9 \xff\xfe",
    "a text of 10 MB": b"very long " * 2**20,
}


def check_serves(folder: Path, service: Service) -> None:
    """The copy in `folder` answers as `service` does, and gives finite answers to odd requests."""
    with closing(Servable(folder)) as servable:
        if unportable := sorted(op for op in used_ops(folder) if op.startswith(UNPORTABLE_OPS)):
            raise AssertionError(f"The export has ops that a CPU server can't run: {unportable}.")
        for signature, request in with_real_ids(service, generated_requests(service)).items():
            found = servable(signature, **request)
            for name, expected in service.signatures[signature](**request).items():
                if expected.dtype.is_floating:
                    message = f"In Serving's loader, {signature} gives other {name}."
                    np.testing.assert_allclose(found[name], expected, 1e-4, 1e-4, err_msg=message)
            for oddity, odd in _odd_requests(request):
                outputs = servable(signature, **odd).values()
                if not all(np.isfinite(o).all() for o in outputs if o.dtype.kind == "f"):
                    raise AssertionError(f"{signature} is not finite for {oddity}.")


def used_ops(folder: Path) -> set[str]:
    """The ops of a saved version. Unicode normalisation is named as in `NormalizeUTF8:NFD`."""
    [saved] = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs
    functions = (function.node_def for function in saved.graph_def.library.function)
    names = set()
    for node in chain(saved.graph_def.node, *functions):
        if node.op.startswith("NormalizeUTF8"):
            names.add(f"NormalizeUTF8:{node.attr['normalization_form'].s.decode().upper()}")
        else:
            names.add(node.op)
    return names


def _odd_requests(request: dict[str, tf.Tensor]) -> Iterator[tuple[str, dict[str, Any]]]:
    yield "an empty batch", {name: tensor[:0] for name, tensor in request.items()}
    if all(tensor.dtype != tf.string for tensor in request.values()):
        yield "all padding", {name: 0 * tensor for name, tensor in request.items()}
        return
    for oddity, text in ODD_TEXTS.items():
        yield (
            oddity,
            {
                name: tf.fill([1] * tensor.shape.rank, text)
                if tensor.dtype == tf.string
                else tensor[:1]
                for name, tensor in request.items()
            },
        )
