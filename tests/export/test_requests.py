"""The manual's requests, fed to Serving's loader by Serving's rules, and to the server itself."""

import json
import re
import shlex
import shutil
import subprocess
from functools import cache
from pathlib import Path

import grpc
import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from rec_tag.cli.serving import IMAGE, serving_commands
from rec_tag.testing.loader import Servable

PAGE = (Path(__file__).parents[2] / "docs/serving.md").read_text("utf-8")
MODELS = {"news": "rnn", "tags": "ovr_svm", "classes": "svm"}
CALLS = re.findall(r"^curl .*?:predict$", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def servable(trained, tmp_path_factory):
    return cache(lambda name: Servable(trained(MODELS[name]).save(tmp_path_factory.mktemp(name))))


def answer(servable, command):
    """https://www.tensorflow.org/tfx/serving/api_rest#predict_api"""
    words = shlex.split(command.replace("\\\n", " "))
    body, model = (
        json.loads(words[words.index("-d") + 1]),
        servable(re.split("[/:]", words[-1])[-2]),
    )
    signature, rows = body.get("signature_name", "serving_default"), body.get("instances")
    inputs = body.get("inputs", rows)
    if rows and isinstance(rows[0], dict):
        inputs = {name: [row[name] for row in rows] for name in rows[0]}
    if not isinstance(inputs, dict):
        [only] = model.signatures[signature].inputs
        inputs = {only: inputs}
    assert set(inputs) == set(model.signatures[signature].inputs)
    outputs = model(signature, **inputs)
    assert {len(part) for part in outputs.values()} == {len(part) for part in inputs.values()}
    assert not any(name.endswith("_bytes") for name in (*inputs, *outputs))
    json.dumps(outputs, default=np.ndarray.tolist, allow_nan=False)


@pytest.mark.parametrize("name", MODELS)
def test_the_manuals_and_the_printed_rest_calls(servable, trained, name):
    calls = [call for call in CALLS if f"/{name}:" in call]
    assert any('"instances"' in call for call in calls) and any('"inputs"' in c for c in calls)
    for call in [*calls, serving_commands(Path(), name, trained(MODELS[name]).task.name)[1]]:
        answer(servable, call)


def test_the_manuals_grpc_calls(servable, monkeypatch):
    asked = []

    class Stub:
        def __init__(self, channel):
            pass

        def Predict(self, request, timeout):
            spec, response = request.model_spec, predict_pb2.PredictResponse()
            asked.append(spec.name)
            inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
            for name, output in servable(spec.name)(spec.signature_name, **inputs).items():
                response.outputs[name].CopyFrom(tf.make_tensor_proto(tf.constant(output)))
            return response

    monkeypatch.setattr(grpc, "insecure_channel", lambda address: None)
    monkeypatch.setattr(prediction_service_pb2_grpc, "PredictionServiceStub", Stub)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    assert asked == list(MODELS)


def test_the_manuals_models_config_and_image():
    text = re.search(r"```protobuf\n(.*?)```", PAGE, re.DOTALL)[1]
    config = text_format.Parse(text, ModelServerConfig()).model_config_list.config
    assert [model.name for model in config] == list(MODELS)
    assert set(re.findall(r"tensorflow/serving:[\w.]+", PAGE)) == {IMAGE}


@pytest.mark.skipif(
    not shutil.which("tensorflow_model_server"), reason="tensorflow_model_server is not on PATH"
)
@pytest.mark.parametrize("name", MODELS)
def test_the_real_server(trained, tmp_path, name):
    """Its TCP ports listen on every interface, so it gets a local socket and no port."""
    model, socket = trained(MODELS[name]), tmp_path / "grpc"
    base = model.save(tmp_path / name).parent
    flags = ["--port=0", f"--grpc_socket_path={socket}", f"--model_base_path={base}"]
    inputs = {"text": tf.constant(["rocket and moon"])}
    if name == "news":
        inputs = {"history": inputs["text"][None], "candidates": tf.constant([["orbit", "soup"]])}
    request = predict_pb2.PredictRequest(
        model_spec={"name": "default"},
        inputs={key: tf.make_tensor_proto(tensor) for key, tensor in inputs.items()},
    )
    with subprocess.Popen(["tensorflow_model_server", *flags]) as server:
        try:
            stub = prediction_service_pb2_grpc.PredictionServiceStub(
                grpc.insecure_channel(f"unix:{socket}")
            )
            outputs = stub.Predict(request, timeout=120, wait_for_ready=True).outputs
        finally:
            server.kill()
    key = "probabilities" if name == "classes" else "scores"
    expected = model.service.signatures["serving_default"](**inputs)[key]
    np.testing.assert_allclose(tf.make_ndarray(outputs[key]), expected, atol=1e-4)
