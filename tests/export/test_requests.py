"""The manual's gRPC calls and configs, checked by Serving's rules and against the server itself."""

import re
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

from rec_tag.cli.serving import IMAGE
from rec_tag.testing.loader import Servable

PAGE = (Path(__file__).parents[2] / "docs/serving.md").read_text("utf-8")
MODELS = {"news": "rnn", "tags": "ovr_svm", "classes": "svm"}


@pytest.fixture(scope="module")
def servable(trained, tmp_path_factory):
    return cache(lambda name: Servable(trained(MODELS[name]).save(tmp_path_factory.mktemp(name))))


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
