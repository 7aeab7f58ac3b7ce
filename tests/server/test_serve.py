"""`rec-tag serve` as a process of its own, on a free port of 127.0.0.1."""

import json
import re
import shlex
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from rec_tag.cli.main import main
from rec_tag.cli.serving import local_commands
from rec_tag.testing.planted import planted
from tests.servers import served

PAGE = (Path(__file__).parents[2] / "docs/serving.md").read_text("utf-8")
MODELS = {"news": "rnn", "tags": "ovr_svm", "classes": "svm"}
TEXTS = planted("classification").test["text"].tolist()


class Client:
    def __init__(self, folder, server):
        self.folder, self.server, self.port = folder, server, server.port

    def __call__(self, path, body=None):
        return self.server(f"/v1/models/{path}", body)

    def wait_for(self, name, states):
        for _ in range(1200):
            versions = self(name)[1]["model_version_status"]
            if {each["version"]: each["state"] for each in versions} == states:
                return versions
            time.sleep(0.05)
        raise AssertionError(f"{name} stays at {versions}.")


@pytest.fixture(scope="module")
def ask(trained, news, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    shutil.copytree(news, folder / "news")
    for name in ("tags", "classes"):
        trained(MODELS[name]).save(folder / name)
    shutil.copytree(folder / "classes", folder / "changing")
    with served(*folder.iterdir(), "--max-request-mb=1") as server:
        yield Client(folder, server)
    assert server.process.returncode == 0


def probabilities(model, texts):
    return model.service.signatures["serving_default"](text=tf.constant(texts))["probabilities"]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
@pytest.mark.parametrize("name", MODELS)
def test_the_manuals_and_the_printed_curl_lines(ask, trained, name):
    lines = re.findall(r"^curl .*", PAGE.replace("\\\n", " "), re.MULTILINE)
    lines = [line for line in lines if f"/models/{name}" in line]
    assert all(any(form in line for line in lines) for form in ('"instances"', '"inputs"'))
    for line in [*lines, local_commands(Path(name), trained(MODELS[name]).task.name)[1]]:
        words = shlex.split(line.replace("127.0.0.1:8501", f"127.0.0.1:{ask.port}"))
        assert words[-1].startswith(f"http://127.0.0.1:{ask.port}/")
        answer = json.loads(subprocess.check_output([*words, "--silent", "--noproxy", "*"]))
        assert answer and "error" not in answer, line


def test_rows_and_columns_give_the_models_answers(ask, trained):
    texts = np.resize(TEXTS, 150).tolist()  # More than one batch.
    expected, labels = probabilities(trained("svm"), texts), trained("svm").predict(texts)["label"]
    rows = ask("classes:predict", {"instances": texts})[1]["predictions"]
    assert [row["label"] for row in rows] == labels.tolist()
    columns = ask("classes/versions/1:predict", {"inputs": {"text": texts}})[1]["outputs"]
    for found in ([row["probabilities"] for row in rows], columns["probabilities"]):
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_every_way_to_write_one_text(ask):
    bodies = [
        {"instances": ["rocket"], "signature_name": ""},
        {"instances": [{"text": "rocket"}]},
        {"instances": [{"b64": "cm9ja2V0"}]},
        {"instances": [{"text": {"b64": "cm9ja2V0"}}], "signature_name": "by_column"},
        b'{"instances": ["rocket\xff"]}',
    ]
    answers = [ask("classes:predict", body) for body in bodies]
    assert answers == [(200, answers[0][1])] * len(bodies)
    assert ask("classes:predict", {"inputs": []})[1]["outputs"]["label"] == []


def test_a_lone_output_has_no_name(ask):
    row = {"history": [], "candidates": ["rocket", ""]}
    [[_, padding]] = ask("news:predict", {"instances": [row]})[1]["predictions"]
    columns = {name: [values] for name, values in row.items()}
    assert ask("news:predict", {"inputs": columns})[1]["outputs"][0][1] == padding == -1e9


def test_status_and_metadata(ask):
    healthy = {"error_code": "OK", "error_message": ""}
    expected = {"model_version_status": [{"version": "1", "state": "AVAILABLE", "status": healthy}]}
    assert ask("tags") == ask("tags/versions/1") == (200, expected)
    metadata = ask("tags/metadata")[1]
    assert metadata["model_spec"] == {"name": "tags", "signature_name": "", "version": "1"}
    text = metadata["metadata"]["signature_def"]["signature_def"]["by_column"]["inputs"]["text"]
    assert text["dtype"] == "DT_STRING"
    assert text["tensor_shape"] == {"dim": [{"size": "-1", "name": ""}], "unknown_rank": False}


@pytest.mark.parametrize(
    ("path", "body", "status", "message"),
    [
        ("tag:predict", {"instances": ["a"]}, 404, "not found for request: Latest(tag)"),
        ("tags/versions/7:predict", {"instances": ["a"]}, 404, "Specific(tags, 7)"),
        ("tag", None, 404, "Could not find any versions of model tag"),
        ("tags/versions/7", None, 404, "Could not find version 7"),
        ("tags", {"instances": ["a"]}, 400, "Malformed request: POST /v1/models/tags"),
        ("tags:predict", b'{"instances": ["a"', 400, "JSON Parse error"),
        ("tags:predict", b"[" * 100_000, 400, "JSON Parse error"),
        ("tags:predict", ["a"], 400, "Is not object"),
        ("tags:predict", {}, 400, "Missing 'inputs' or 'instances' key"),
        ("tags:predict", {"inputs": ["a"], "instances": ["a"]}, 400, "only one of"),
        ("tags:predict", {"instances": []}, 400, "at least one value"),
        ("tags:predict", {"instances": ["a", None]}, 400, "not of expected type: string"),
        ("tags:predict", {"instances": ["\ud800"]}, 400, "surrogates"),
        ("tags:predict", {"instances": [["a"]]}, 400, "not of expected type: string"),
        ("tags:predict", {"instances": [{"title": "a"}]}, 400, "equal to: text"),
        ("tags:predict", {"inputs": "a"}, 400, "shape [-1]"),
        ("tags:predict", {"inputs": ["a"], "signature_name": "x"}, 400, "by_column, serving_def"),
        ("tags:predict", {"inputs": [""] * 10_001}, 400, "may have 10,000 rows"),
        (
            "news:predict",
            {
                "signature_name": "score_joined",
                "inputs": {"history": [""] * 2001, "candidates": ["\t" * 999] + [""] * 2000},
            },
            400,
            "2,001 rows of 1,000 scores",
        ),
        ("tags:predict", {"inputs": ["a" * 2**20]}, 413, "larger than 1 MB"),
        ("news:predict", {"inputs": {"history": [["a"]]}}, 400, "Missing named input: candidates"),
        ("news:predict", {"inputs": {"history": [[]], "candidates": [[], []]}}, 400, "same number"),
        ("news:predict", {"signature_name": "recommend", "inputs": [["a"], []]}, 400, "equally"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_wrong_request_gets_servings_kind_of_error(ask, path, body, status, message):
    found, answer = ask(path, body)
    assert (found, list(answer)) == (status, ["error"]) and message in answer["error"]


def test_users_who_ask_at_once_get_what_they_get_alone(ask, trained):
    ids = [id.decode() for id in trained("rnn").service.state["ids"].numpy()]
    rows = [{"history": ids[n : n + 1 + n % 3], "candidates": ids[-3:]} for n in range(24)]

    def scores(row):
        body = {"signature_name": "score_ids", "instances": [row]}
        return ask("news:predict", body)[1]["predictions"][0]["scores"]

    with ThreadPoolExecutor(12) as users:
        np.testing.assert_allclose(list(users.map(scores, rows)), [*map(scores, rows)], atol=1e-4)


def test_versions_change_under_load_and_a_damaged_one_is_passed_over(ask, trained):
    base, done = ask.folder / "changing", threading.Event()
    old, new = (probabilities(trained(name), TEXTS[:1]) for name in ("svm", "naive_bayes"))

    def answer():
        return ask("changing:predict", {"inputs": TEXTS[:1]})[1]["outputs"]["probabilities"]

    def keep_asking():
        while not done.wait(0.01):
            found = answer()
            assert np.allclose(found, old, atol=1e-5) or np.allclose(found, new, atol=1e-5)

    with ThreadPoolExecutor(1) as client:
        asking = client.submit(keep_asking)
        try:
            second = trained("naive_bayes").save(base)
            ask.wait_for("changing", {"2": "AVAILABLE"})

            draft = shutil.copytree(base / "1", base / "draft")
            [weights] = draft.glob("variables/*.data-*")
            weights.write_bytes(weights.read_bytes()[:100])
            draft.rename(base / "3")
            damaged, _ = ask.wait_for("changing", {"3": "END", "2": "AVAILABLE"})
            assert damaged["status"]["error_message"]
            np.testing.assert_allclose(answer(), new, atol=1e-5)

            shutil.copytree(base / "1", base / "3", dirs_exist_ok=True)  # The copy is finished.
            ask.wait_for("changing", {"3": "AVAILABLE"})
            np.testing.assert_allclose(answer(), old, atol=1e-5)

            (base / "3").rename(base / "withdrawn")
            ask.wait_for("changing", {second.name: "AVAILABLE"})
        finally:
            done.set()
        asking.result()


def test_health_and_metrics_need_no_store(ask):
    assert ask.server("/health")[1]["models"]["tags"] == 1
    assert 'rec_tag_model_version{model="tags"} 1' in ask.server("/metrics")[1]
    status, answer = ask.server("/api/recommend", {"user": "u"})
    assert status == 404 and "--store" in answer["error"]


def test_mistakes_at_the_start_get_one_message(ask, tmp_path, capsys):
    tags, broken = str(ask.folder / "tags"), tmp_path / "broken"
    (broken / "1").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, message in [
            ([tags, f"--port={taken.getsockname()[1]}"], "already in use"),
            ([tags, f"{tags}/1", "--port=0"], "both be named tags"),
            ([str(broken), "--port=0"], "No version in"),
        ]:
            assert main(["serve", *arguments]) == 2
            assert message in capsys.readouterr().err
