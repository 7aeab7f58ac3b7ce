"""Requests that TF Serving replays before it takes traffic, since a first run is slow."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from rec_tag.contracts import Service
from rec_tag.export.saved_model import as_storage_error

WARM_UP = Path("assets.extra/tf_serving_warmup_requests")
_TEXTS = (
    "Why is my bread dense?\n<p>The dough rose overnight &amp; then it sank.</p>",
    "Ten tips for a week at the beach",
    "The bank reports its earnings today",
)

Request = dict[str, tf.Tensor]


def generated_requests(service: Service) -> dict[str, Request]:
    """One request for each signature. Nothing in them comes from the user's data."""
    signatures: dict[str, Any] = dict(service.signatures)
    return {name: _request(function) for name, function in signatures.items()}


def write_warm_up(requests: dict[str, Request], folder: Path) -> None:
    """Write `requests`, by signature, where Serving looks for them in a version's folder."""
    (folder / WARM_UP).parent.mkdir(exist_ok=True)
    with as_storage_error(folder), tf.io.TFRecordWriter(str(folder / WARM_UP)) as writer:
        for signature, inputs in requests.items():
            record = PredictionLog()
            request = record.predict_log.request
            request.model_spec.signature_name = signature
            for name, tensor in inputs.items():
                request.inputs[name].CopyFrom(tf.make_tensor_proto(tensor))
            writer.write(record.SerializeToString())


def read_warm_up(folder: Path) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    """The signature and the inputs of each request that `write_warm_up` wrote."""
    for record in tf.data.TFRecordDataset(str(folder / WARM_UP)).as_numpy_iterator():
        request = PredictionLog.FromString(record).predict_log.request
        inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
        yield request.model_spec.signature_name, inputs


def _request(function: Any) -> Request:
    request = {}
    for start, spec in enumerate(tf.nest.flatten(function.structured_input_signature)):
        shape = [2 if size is None else size for size in spec.shape]
        values: np.ndarray = np.resize(np.roll(_TEXTS, start), shape)
        if spec.dtype != tf.string and len(shape) == 1:  # A filter, which 0 leaves unset.
            values = np.zeros(shape)
        elif spec.dtype != tf.string:
            values = np.random.default_rng(start).normal(0, shape[-1] ** -0.5, shape)
        request[spec.name] = tf.constant(values, spec.dtype)
    return request
