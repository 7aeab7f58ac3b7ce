import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from huggingface_hub import constants

from rec_tag.cli.main import main
from rec_tag.data.clicks.downloads import download
from rec_tag.errors import DownloadError
from rec_tag.testing.planted import planted
from tests.click_files import as_mind

PREFIX = "/datasets/Recommenders/MIND/resolve/main/"


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The files of a stand-in for the hub, on loopback."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            content = files.get(self.path.removeprefix(PREFIX))
            self.send_response(404 if content is None else 200)
            self.send_header("Content-Length", str(len(content or b"")))
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", f'"{abs(hash(content))}"')
            self.end_headers()
            return content or b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    template = url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setenv("REC_TAG_CACHE", str(tmp_path / "cache"))
    yield files
    server.shutdown()
    server.server_close()


@pytest.mark.slow
def test_training_on_a_download_scores_its_dev_part_at_the_end(hub, tmp_path, tiny_bert, capsys):
    events, items = planted("click").test
    for part, rows in {"train": events[:5000], "dev": events[5000:]}.items():
        folder = as_mind(tmp_path / part, rows, items)
        hub[f"MINDdemo_{part}.zip"] = zipped({f.name: f.read_bytes() for f in folder.iterdir()})
    options = f"--encoder {tiny_bert} --epochs 1 --pretrain-epochs 0 --out {tmp_path / 'model'}"
    assert main(f"train dnn --data mind-demo {options}".split()) == 0
    out, err = capsys.readouterr()
    assert out.index("Validation") < out.index("Dev")
    assert err.count("Microsoft Research License") == 1
    assert err.index("epoch 1") < err.index("MINDdemo_dev/behaviors.tsv")


def test_a_failed_download_says_where_to_put_the_file_and_that_works(hub, tmp_path):
    folder = tmp_path / "cache" / "mind"
    with pytest.raises(DownloadError, match=f"put it at {folder}/MINDsmall_train.zip"):
        download("mind-small")
    folder.mkdir(parents=True)
    for part in ("train", "dev"):
        members = {"../../behaviors.tsv": part, "inner/news.tsv": "news"}
        (folder / f"MINDsmall_{part}.zip").write_bytes(zipped(members))
    assert [(p / "behaviors.tsv").read_text() for p in download("mind-small")] == ["train", "dev"]
    assert len(list(tmp_path.rglob("behaviors.tsv"))) == 2


def test_a_damaged_archive_is_named(hub):
    hub["MINDlarge_train.zip"] = b"<html>Try later</html>"
    with pytest.raises(DownloadError, match=r"MINDlarge_train\.zip is not a whole zip"):
        download("mind-large")


def test_the_test_part_is_fetched_alone(hub):
    hub["MINDlarge_test.zip"] = zipped({"MINDlarge_test/behaviors.tsv": "test", "news.tsv": ""})
    assert (download("mind-large-test")[1] / "behaviors.tsv").read_text() == "test"
