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
from rec_tag.testing.planted import WORDS

PAGE = (Path(__file__).parents[2] / "docs/serving.md").read_text("utf-8")
MODELS = {"news": "rnn", "tags": "ovr_svm", "classes": "svm"}


@pytest.fixture(scope="module")
def servable(trained, tmp_path_factory):
    return cache(lambda name: Servable(trained(MODELS[name]).save(tmp_path_factory.mktemp(name))))


@pytest.mark.slow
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


def as_serving_batches(servable, signature, requests):
    """Each request's scores, once merged as `pad_variable_length_inputs` merges them.

    `PadTensor`, in tensorflow_serving/batching/batching_util.cc, pads at the end with the
    tensor's first element.
    """

    def merged(name):
        arrays = [np.array(request[name], object) for request in requests]
        widest = np.max([array.shape for array in arrays], axis=0)[1:]
        padded = [np.full((len(array), *widest), array.flat[0], object) for array in arrays]
        for whole, array in zip(padded, arrays, strict=True):
            whole[tuple(map(slice, array.shape))] = array
        return np.concatenate(padded)

    scores = servable(signature, **{name: merged(name) for name in requests[0]})["scores"]
    return np.split(scores, np.cumsum([len(request["history"]) for request in requests[:-1]]))


@pytest.mark.parametrize(
    ("by_list", "joined"),
    [
        ("score_ids", "score_joined"),
        ("serving_default", "score_titles_joined"),
        ("recommend", "recommend_joined"),
    ],
)
def test_servings_padding_changes_lists_and_not_joined_rows(servable, trained, by_list, joined):
    news, values = servable("news"), trained("rnn").service.state["ids"].numpy().astype(str)
    if by_list == "serving_default":
        values = [f"{word} today" for word in WORDS]
    a, b, c, d, e, f = values[:6]
    requests = [
        {"history": [[a, b], [c, ""]], "candidates": [[e], [f]]},
        {"history": [[d, c, b, a]], "candidates": [[e, f]]},
    ]
    inputs = news.signatures[by_list].inputs
    lists = [{name: request[name] for name in inputs} for request in requests]
    strings = [{name: list(map("\t".join, each[name])) for name in inputs} for each in lists]
    alone = [news(by_list, **request)["scores"] for request in lists]

    for found, expected in zip(as_serving_batches(news, joined, strings), alone, strict=True):
        np.testing.assert_allclose(found[:, : expected.shape[1]], expected, atol=1e-4)
    changed = as_serving_batches(news, by_list, lists)[0][:, : alone[0].shape[1]]
    assert not np.allclose(changed, alone[0], atol=1e-4)


def test_each_version_has_batching_settings_that_pad_nothing(trained, tmp_path):
    settings = (trained("svm").save(tmp_path) / "batching_params.pbtxt").read_text()
    assert "pad_variable_length_inputs: false" in settings
    assert f"at most {re.search(r'max_batch_size . value: (.+) ', settings)[1]} rows" in PAGE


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
