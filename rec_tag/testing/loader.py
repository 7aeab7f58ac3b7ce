"""A SavedModel run by the C++ loader that TF Serving uses, with no Python in between.

This file imports nothing of rec_tag, so it also runs under other versions of TensorFlow:
`python loader.py FOLDER...` answers the requests in each folder's `requests.json`, as JSON.
"""

import ctypes
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401  Registers the ops that Serving links.
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

_STRING_BYTES = 24  # The size of a TF_TString.
_TENSORS = (c_void_p, c_void_p, c_int)  # Their places in the graph, their values, their number.
# Of the C API: what each function returns, then what it takes.
_FUNCTIONS: dict[str, list[Any]] = {
    "NewStatus": [c_void_p],
    "DeleteStatus": [None, c_void_p],
    "GetCode": [c_int, c_void_p],
    "Message": [c_char_p, c_void_p],
    "NewGraph": [c_void_p],
    "DeleteGraph": [None, c_void_p],
    "GraphOperationByName": [c_void_p, c_void_p, c_char_p],
    "NewSessionOptions": [c_void_p],
    "DeleteSessionOptions": [None, c_void_p],
    "LoadSessionFromSavedModel": [c_void_p, *[c_void_p] * 4, c_int, *[c_void_p] * 3],
    "SessionRun": [
        None,
        c_void_p,
        c_void_p,
        *_TENSORS,
        *_TENSORS,
        c_void_p,
        c_int,
        *[c_void_p] * 2,
    ],
    "DeleteSession": [None, c_void_p, c_void_p],
    "AllocateTensor": [c_void_p, c_int, c_void_p, c_int, c_size_t],
    "DeleteTensor": [None, c_void_p],
    "TensorData": [c_void_p, c_void_p],
    "TensorType": [c_int, c_void_p],
    "NumDims": [c_int, c_void_p],
    "Dim": [c_int64, c_void_p, c_int],
    "StringInit": [None, c_void_p],
    "StringAssignView": [None, c_void_p, c_char_p, c_size_t],
    "StringGetDataPointer": [c_void_p, c_void_p],
    "StringGetSize": [c_size_t, c_void_p],
}


class _Output(ctypes.Structure):
    _fields_ = (("operation", c_void_p), ("index", c_int))


class Servable:
    """`servable("serving_default", text=[...])` gives arrays by name, or a RuntimeError."""

    def __init__(self, folder: Path) -> None:
        [saved] = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs
        self.signatures = saved.signature_def
        self._graph, options = _api().TF_NewGraph(), _api().TF_NewSessionOptions()
        tags = (c_char_p * 1)(b"serve")
        with _checked() as status:
            self._session = _api().TF_LoadSessionFromSavedModel(
                options, None, bytes(folder), tags, 1, self._graph, None, status
            )
        _api().TF_DeleteSessionOptions(options)

    def __call__(self, signature: str, /, **request: Any) -> dict[str, np.ndarray]:
        inputs, outputs = self.signatures[signature].inputs, self.signatures[signature].outputs
        arrays = [tf.constant(request[name], inputs[name].dtype).numpy() for name in inputs]
        feeds = (c_void_p * len(inputs))(*map(_tensor, arrays))
        results = (c_void_p * len(outputs))()
        given = self._ends(inputs), feeds, len(inputs)
        wanted = self._ends(outputs), results, len(outputs)
        try:
            with _checked() as status:
                _api().TF_SessionRun(self._session, None, *given, *wanted, None, 0, None, status)
            return dict(zip(outputs, map(_array, results), strict=True))
        finally:
            for tensor in (*feeds, *results):
                _api().TF_DeleteTensor(tensor)

    def close(self) -> None:
        with _checked() as status:
            _api().TF_DeleteSession(self._session, status)
        _api().TF_DeleteGraph(self._graph)

    def _ends(self, tensors: Any) -> Any:
        names = (tensors[key].name.encode().split(b":") for key in tensors)
        find = _api().TF_GraphOperationByName
        ends = [_Output(find(self._graph, op), int(index)) for op, index in names]
        return (_Output * len(ends))(*ends)


@cache
def _api() -> ctypes.CDLL:
    library = ctypes.CDLL(str(min(Path(tf.sysconfig.get_lib()).glob("libtensorflow_cc.*"))))
    for name, (result, *arguments) in _FUNCTIONS.items():
        function = getattr(library, f"TF_{name}")
        function.restype, function.argtypes = result, arguments
    return library


@contextmanager
def _checked() -> Iterator[int]:
    status = _api().TF_NewStatus()
    try:
        yield status
        if _api().TF_GetCode(status):
            raise RuntimeError(_api().TF_Message(status).decode(errors="replace"))
    finally:
        _api().TF_DeleteStatus(status)


def _tensor(array: np.ndarray) -> int:
    """Its strings are views, so `array` has to outlive it."""
    dtype, shape = tf.as_dtype(array.dtype), (c_int64 * array.ndim)(*array.shape)
    size = array.size * (_STRING_BYTES if dtype == tf.string else array.itemsize)
    tensor = _api().TF_AllocateTensor(dtype.as_datatype_enum, shape, array.ndim, size)
    data = _api().TF_TensorData(tensor)
    if dtype != tf.string:
        ctypes.memmove(data, array.tobytes(), size)
        return tensor
    for place, text in enumerate(array.flat):
        _api().TF_StringInit(data + place * _STRING_BYTES)
        _api().TF_StringAssignView(data + place * _STRING_BYTES, text, len(text))
    return tensor


def _array(tensor: int) -> np.ndarray:
    api = _api()
    dtype, data = tf.as_dtype(api.TF_TensorType(tensor)), api.TF_TensorData(tensor)
    shape = [api.TF_Dim(tensor, axis) for axis in range(api.TF_NumDims(tensor))]
    array = np.empty(shape, dtype.as_numpy_dtype)
    if dtype != tf.string:
        ctypes.memmove(array.ctypes.data, data, array.nbytes)
        return array
    for place in range(array.size):
        text = data + place * _STRING_BYTES
        start, size = api.TF_StringGetDataPointer(text), api.TF_StringGetSize(text)
        array.flat[place] = ctypes.string_at(start, size).decode()
    return array


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        servable = Servable(folder)
        requests = json.loads((folder / "requests.json").read_text("utf-8"))
        answers = {name: servable(name, **request) for name, request in requests.items()}
        print(json.dumps(answers, default=np.ndarray.tolist))
        servable.close()
