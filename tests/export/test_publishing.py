"""What stands between training and a version that Serving picks up."""

import shlex
from functools import cache
from pathlib import Path

import pytest
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

import rec_tag
from rec_tag.cli.main import main
from rec_tag.cli.serving import local_commands, serving_commands
from rec_tag.errors import StorageError
from rec_tag.export import saved_model
from rec_tag.export.verification import verify
from rec_tag.export.warm_up import WARM_UP, generated_requests, read_warm_up
from rec_tag.testing.loader import Servable
from rec_tag.testing.serving import used_ops
from tests.export.allowed_ops import TEXT_OPS


@pytest.fixture(scope="module")
def saved(trained, tmp_path_factory):
    return cache(lambda name: trained(name).save(tmp_path_factory.mktemp(name)))


@pytest.mark.parametrize(("least", "status", "saved"), [(0.5, 0, ["1"]), (0.999, 3, [])])
def test_a_model_that_falls_short_is_held_back(tmp_path, least, status, saved):
    command = ["train", "naive_bayes", "--out", str(tmp_path), "--require", f"accuracy={least}"]
    assert main(command) == status
    assert [path.name for path in tmp_path.iterdir()] == saved


def test_old_versions_go_only_with_keep_and_others_files_stay(trained, tmp_path):
    (tmp_path / "1").mkdir()
    for _ in range(3):
        trained("svm").save(tmp_path)
    assert len(list(tmp_path.iterdir())) == 4
    trained("svm").save(tmp_path, keep=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1", "4", "5"]


def test_a_copy_that_answers_differently_is_not_published(trained, tmp_path, monkeypatch):
    write, other = saved_model.write_service, trained("naive_bayes").service
    monkeypatch.setattr(saved_model, "write_service", lambda _, folder: write(other, folder))
    with pytest.raises(StorageError, match="other scores"):
        trained("svm").save(tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_check_scores_real_ids_and_the_warm_up_holds_none(trained, saved):
    service, folder = trained("rnn").service, saved("rnn")
    ids = set(service.state["ids"].numpy())
    for _, inputs in read_warm_up(folder):
        assert not ids & {value for array in inputs.values() for value in array.flat}

    other = rec_tag.load(folder).service
    other.state["vectors"].assign(other.state["vectors"][::-1])
    requests = {"score_ids": generated_requests(service)["score_ids"]}
    with pytest.raises(StorageError, match="score_ids gives other scores"):
        verify(other, folder, requests)


def test_a_sample_model_is_not_saved_beside_a_real_one(trained, tmp_path, capsys):
    trained("svm").save(tmp_path)
    assert main(["train", "svm", "--out", str(tmp_path), "--keep", "1"]) == 2
    assert "Add --data" in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["1"]


@pytest.mark.parametrize("name", ["rnn", "svm"])
def test_an_export_holds_only_ops_that_serving_can_run(saved, name):
    text_ops = used_ops(saved(name)) - set(dir(tf.raw_ops))
    assert text_ops and text_ops <= TEXT_OPS


@pytest.mark.parametrize("name", [pytest.param("rnn", marks=pytest.mark.slow), "svm"])
def test_each_signature_has_a_warm_up_request_that_runs(saved, name):
    folder = saved(name)
    records = tf.data.TFRecordDataset(str(folder / WARM_UP)).as_numpy_iterator()
    requests = [PredictionLog.FromString(record).predict_log.request for record in records]
    names = [request.model_spec.signature_name for request in requests]
    assert sorted(names) == sorted(rec_tag.load(folder).service.signatures)
    servable = Servable(folder)
    for signature, request in zip(names, requests, strict=True):
        inputs = {key: tf.make_ndarray(tensor) for key, tensor in request.inputs.items()}
        assert all(len(output) == 2 for output in servable(signature, **inputs).values())


def test_the_docker_command_is_local_and_keeps_a_path_as_text():
    docker, _ = serving_commands(Path("/a b/$(x),'y"), "$(x),'y", "classification")
    words = shlex.split(docker)
    assert words[words.index("--mount") + 1].startswith('type=bind,"source=/a b/$(x),\'y",')
    ports = [words[place + 1] for place, word in enumerate(words) if word == "-p"]
    assert ports == ["127.0.0.1:8500:8500", "127.0.0.1:8501:8501"]
    assert "MODEL_NAME=__x___y" in words


def test_the_serve_command_keeps_a_path_as_text():
    serve, curl = local_commands(Path("a/$(x) y"), "tagging")
    assert shlex.split(serve) == ["rec-tag", "serve", "a/$(x) y"]
    assert curl.endswith("/v1/models/%24%28x%29%20y:predict")
