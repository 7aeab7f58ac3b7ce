"""TF Serving's JSON for predict requests and their answers.

See https://www.tensorflow.org/tfx/serving/api_rest. Where that page is silent, this follows
`tensorflow_serving/util/json_tensor.cc`.
"""

import base64
import json
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef, TensorInfo

from rec_tag.contracts import Arrays, JoinedInput
from rec_tag.server.answers import IN_MILLISECONDS, LAST_TIME, RequestError

MAX_ROWS = 10_000
MAX_SCORES = 2_000_000  # Of rows times joined values, since the answer is padded to the widest row.


@dataclass(frozen=True)
class PredictRequest:
    """A request that fits its signature. All its inputs have the same number of rows."""

    signature: str
    inputs: Arrays
    in_rows: bool  # Whether it came as `instances`, and so is answered as `predictions`.


def read_request(
    body: bytes, signatures: Mapping[str, SignatureDef], joined: JoinedInput | None
) -> PredictRequest:
    """Parse and check a predict request, or raise RequestError."""
    document = _json_object(body)
    signature = document.get("signature_name", "")
    if not isinstance(signature, str):
        raise RequestError("'signature_name' key must be a string value.")
    signature = signature or "serving_default"
    if signature not in signatures or not signatures[signature].inputs:
        names = ", ".join(sorted(name for name, each in signatures.items() if each.inputs))
        raise RequestError(
            f'Serving signature name: "{signature[:100]}" not found in signature def. '
            f"This model has {names}."
        )
    wanted, in_rows = signatures[signature].inputs, "instances" in document
    if in_rows and "inputs" in document:
        raise RequestError("Expecting only one of 'inputs' or 'instances' keys to exist.")
    if in_rows:
        columns = _columns_of_instances(document["instances"], sorted(wanted))
    elif "inputs" in document:
        columns = _columns_of_inputs(document["inputs"], sorted(wanted))
    else:
        raise RequestError("Missing 'inputs' or 'instances' key")
    inputs = {name: _array(name, column, wanted[name]) for name, column in columns.items()}
    if len({len(array) for array in inputs.values()}) > 1:
        raise RequestError(f"The inputs {', '.join(inputs)} must have the same number of rows.")
    if "at" in inputs and inputs["at"].dtype != object and (inputs["at"] >= LAST_TIME).any():
        raise RequestError(f"The input at {IN_MILLISECONDS}.")
    if joined and joined.name in inputs and inputs[joined.name].ndim == 1:
        _require_few_scores(inputs[joined.name], joined.separator)
    return PredictRequest(signature, inputs, in_rows)


def _require_few_scores(joined: np.ndarray, separator: bytes) -> None:
    widest = max((row.count(separator) + 1 for row in joined), default=0)
    if len(joined) * widest > MAX_SCORES:
        raise RequestError(
            f"The answer would have {len(joined):,} rows of {widest:,} scores, and the limit is "
            f"{MAX_SCORES:,} scores. Send the longest rows in a request of their own."
        )


def write_answer(outputs: Arrays, in_rows: bool) -> str:
    """The JSON of the answer. As in Serving, a lone output goes without its name."""
    columns = {name: array.tolist() for name, array in outputs.items()}
    answer: Any = columns
    if len(columns) == 1:
        [answer] = columns.values()
    elif in_rows:
        rows = zip(*columns.values(), strict=True)
        answer = [dict(zip(columns, row, strict=True)) for row in rows]
    return json.dumps(
        {"predictions" if in_rows else "outputs": answer},
        default=lambda text: text.decode(errors="replace"),
        ensure_ascii=False,
    )


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        # Bytes that aren't UTF-8 reach the model as they came.
        document = json.loads(body.decode("utf-8-sig", "surrogateescape"))
    except (ValueError, RecursionError) as error:
        raise RequestError(f"JSON Parse error: {error}") from None
    if not isinstance(document, dict):
        raise RequestError(f"JSON Value: {reprlib.repr(document)} Is not object")
    return document


def _columns_of_instances(instances: Any, names: list[str]) -> dict[str, Any]:
    if not isinstance(instances, list) or not instances:
        raise RequestError("Expecting 'instances' to be a list with at least one value.")
    if len(names) == 1 and not _has_names(instances[0]):
        return {names[0]: instances}
    for number, instance in enumerate(instances):
        if not _has_names(instance) or sorted(instance) != names:
            raise RequestError(
                f"Failed to process element: {number} of 'instances' list. It must be an object "
                f"whose keys are equal to: {','.join(names)}"
            )
    return {name: [instance[name] for instance in instances] for name in names}


def _columns_of_inputs(inputs: Any, names: list[str]) -> dict[str, Any]:
    if len(names) == 1 and not _has_names(inputs):
        return {names[0]: inputs}
    for name in names:
        if not _has_names(inputs) or name not in inputs:
            raise RequestError(f"Missing named input: {name} in 'inputs' object.")
    return {name: inputs[name] for name in names}


def _has_names(value: Any) -> bool:
    return isinstance(value, dict) and not _is_base64(value)


def _is_base64(value: Any) -> bool:
    return isinstance(value, dict) and len(value) == 1 and isinstance(value.get("b64"), str)


def _array(name: str, column: Any, wanted: TensorInfo) -> np.ndarray:
    """Nested lists as an array of the input's type and shape."""
    sizes = [dimension.size for dimension in wanted.tensor_shape.dim]  # -1 stands for any size.
    shape, values = [], [column]
    for size in sizes:
        lengths = {len(value) if isinstance(value, list) else None for value in values}
        length = lengths.pop() if lengths else max(size, 0)
        if lengths or length is None or size not in (-1, length):
            raise RequestError(
                f"The input {name} must be nested lists of shape {sizes}, where -1 is any size. "
                "The lists of one level must be equally long."
            )
        shape.append(length)
        values = [part for value in values for part in value]
    if shape[0] > MAX_ROWS:
        raise RequestError(f"A request may have {MAX_ROWS:,} rows, and this has {shape[0]:,}.")

    dtype = tf.as_dtype(wanted.dtype)
    convert = _bytes if dtype == tf.string else _number
    try:
        return np.array(list(map(convert, values)), dtype.as_numpy_dtype).reshape(shape)
    except (ValueError, OverflowError) as error:
        raise RequestError(f"Failed to process the input {name}: {error}") from None


def _bytes(value: Any) -> bytes:
    if isinstance(value, str):
        return value.encode(errors="surrogateescape")
    if _is_base64(value):
        return base64.b64decode(value["b64"] + "=" * (-len(value["b64"]) % 4), validate=True)
    raise ValueError(f"JSON Value: {reprlib.repr(value)} is not of expected type: string")


def _number(value: Any) -> float:
    if type(value) not in (int, float):
        raise ValueError(f"JSON Value: {reprlib.repr(value)} is not of expected type: float")
    return value
