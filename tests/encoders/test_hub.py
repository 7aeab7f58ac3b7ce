import json
import shutil
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file, save_file

from rec_tag.encoders import refusals
from rec_tag.encoders.hub import read_weights
from rec_tag.encoders.loading import load_encoder
from rec_tag.encoders.origin import Origin
from rec_tag.errors import DownloadError, OptionError, RecTagError
from rec_tag.testing.tiny_bert import write_tiny_bert

COMMIT = "c" * 40


@pytest.fixture
def folder(tmp_path):
    return write_tiny_bert(tmp_path / "bert")


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    """A loopback hub whose one model is acme/served, with an empty cache in front of it.

    It first gives the `refusals`, each a status and its headers. Waits are noted, and not made.
    """
    hub = SimpleNamespace(requests=[], refusals=[], waits=[])
    (folder / "README.md").write_text("---\nlicense: cc-by-4.0\n---\n# A model\n")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            hub.requests.append(self.path)
            status, headers, body = self.answer()
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        def do_HEAD(self):
            self.do_GET()

        def answer(self):
            if hub.refusals and "acme" in self.path:
                return *hub.refusals.pop(0), b""
            if "acme/served" not in self.path:
                return 404, {"X-Error-Code": "RepoNotFound"}, b""
            if "/resolve/" in self.path:
                body = (folder / self.path.rpartition("/")[2]).read_bytes()
                return 200, {"X-Repo-Commit": COMMIT, "ETag": sha1(body).hexdigest()}, body
            files = [
                {"type": "file", "path": file.name, "size": file.stat().st_size, "oid": file.name}
                for file in folder.iterdir()
            ]
            listing = files if "/tree/" in self.path else {"id": "acme/served", "sha": COMMIT}
            return 200, {}, json.dumps(listing).encode()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        hub.url = f"http://127.0.0.1:{server.server_port}"
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(refusals, "time", SimpleNamespace(sleep=hub.waits.append))
        yield hub
        server.shutdown()


def test_it_waits_as_long_as_the_hub_asks_and_keeps_the_origin(hub):
    hub.refusals += [(429, {"RateLimit": '"api";r=0;t=55'}), (503, {"Retry-After": "7"})]
    origin = load_encoder("acme/served").model.origin
    assert hub.waits == [56, 7]
    source = f"{hub.url}/acme/served/tree/{COMMIT}"
    assert origin == Origin("acme/served", COMMIT, "cc-by-4.0", source)


BAD_TOKEN = "Invalid credentials in Authorization header"


@pytest.mark.parametrize("is_partly_cached", [False, True])
@pytest.mark.parametrize(
    ("status", "headers", "message", "waits"),
    [
        (401, {"X-Error-Message": BAD_TOKEN}, f"401 Unauthorized .{BAD_TOKEN}.*HF_TOKEN", []),
        (401, {"X-Error-Code": "GatedRepo"}, "401 Unauthorized. Accept its terms", []),
        (401, {"X-Error-Code": "RepoNotFound"}, "401 Unauthorized. Check the spelling", []),
        (429, {"Retry-After": "2"}, "429 Too Many Requests. Try again in 2 s", [2, 2, 2]),
        (429, {"Retry-After": "3600"}, "Try again in 3,600 s", []),
        (503, {"X-Error-Message": "Maintenance"}, "503 Service Unavailable .Maintenance", []),
    ],
)
def test_a_refusal_gives_its_reason(
    hub, folder, tmp_path, is_partly_cached, status, headers, message, waits
):
    if is_partly_cached:
        cached = tmp_path / "hub/models--acme--served"
        (cached / "snapshots" / COMMIT).mkdir(parents=True)
        shutil.copy(folder / "config.json", cached / "snapshots" / COMMIT)
        (cached / "refs").mkdir()
        (cached / "refs/main").write_text(COMMIT)
    hub.refusals += [(status, headers)] * 20
    with pytest.raises(RecTagError, match=message) as raised:
        load_encoder("acme/served")
    assert hub.waits == waits and "network" not in str(raised.value)


def test_a_cached_model_loads_without_a_request(folder, tmp_path, hub):
    cached, commit = tmp_path / "hub/models--acme--tiny", "a" * 40
    shutil.copytree(folder, cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(commit)
    assert load_encoder("acme/tiny").key == load_encoder(str(folder)).key
    assert hub.requests == []

    older = write_tiny_bert(cached / "snapshots" / ("b" * 40), seed=1)
    (cached / "refs/v1").write_text("b" * 40)
    for revision in ("v1", "b" * 40):
        assert load_encoder(f"acme/tiny@{revision}").key == load_encoder(older).key
    assert hub.requests == []


@pytest.mark.parametrize("name", ["acme/typo", "./no/such/folder", ""])
def test_a_wrong_name(name, hub):
    with pytest.raises(OptionError, match=f"'{name}' is neither a folder nor a model"):
        load_encoder(name)


def test_no_network(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(DownloadError, match=r"acme/tiny.*--encoder FOLDER"):
        load_encoder("acme/tiny")


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_half_precision_is_read(folder, dtype):
    weights = {k: v.astype(dtype) for k, v in load_file(folder / "model.safetensors").items()}
    save_file(weights, folder / "model.safetensors")
    read = read_weights(folder)
    assert read.keys() == weights.keys()
    for name, values in weights.items():
        np.testing.assert_array_equal(read[name], values.astype(np.float32), strict=True)


def test_pickled_weights_are_refused(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(OptionError, match=r"no model\.safetensors\. Pickled"):
        load_encoder(str(folder))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "gpt2"}, "model_type is 'gpt2'"),
        ({"position_embedding_type": "relative_key"}, "relative_key"),
        ({"hidden_act": "mish"}, "hidden_act is 'mish'"),
        ({"num_hidden_layers": 2}, "lacks 'encoder.layer.1"),
        ({"num_hidden_layers": 0}, "num_hidden_layers is 0"),
    ],
)
def test_another_architecture_is_refused(folder, change, message):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | change))
    with pytest.raises(OptionError, match=message):
        load_encoder(str(folder))


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "vocab.txt"])
def test_a_damaged_file_is_named(folder, name):
    (folder / name).write_text("version 1 of a pointer to a large file")
    with pytest.raises(OptionError, match=name):
        load_encoder(str(folder))


def test_a_vocabulary_from_another_model_is_refused(folder, tmp_path):
    shutil.copy(write_tiny_bert(tmp_path / "other", ["extra"]) / "vocab.txt", folder)
    with pytest.raises(OptionError, match="110 tokens, but the weights have 109"):
        load_encoder(str(folder))
