import base64
import gzip
import io
import logging
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pandas as pd
import pytest

from rec_tag.data.io.formats import read_table
from rec_tag.data.io.header import ExpectedNames
from rec_tag.data.io.locations import data_suffix
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError
from rec_tag.tasks import TASKS

ROWS = pd.DataFrame({"text": ["A fine film.", "A dull one."], "label": ["good", "bad"]})
LOGIN = "ann:SECRET%40word"
QUERY = "sig=SECRET%2F%2Bx~%3D&flag&name=a/b.txt"


@pytest.fixture
def site():
    """A loopback server of `files`, which wants the login and the query exactly as given."""
    site = SimpleNamespace(files={})
    authorization = f"Basic {base64.b64encode(b'ann:SECRET@word').decode()}"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            allowed = query == QUERY and self.headers["Authorization"] == authorization
            found = site.files.get(path[1:], 404) if allowed else 403
            body = found if isinstance(found, bytes) else b""
            self.send_response(200 if body else found)
            self.send_header("Content-Type", "application/octet-stream")
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        site.host = f"127.0.0.1:{server.server_port}"
        site.url = lambda name: f"http://{LOGIN}@{site.host}/{name}?{QUERY}"
        yield site
        server.shutdown()


def read(url):
    return read_table(url, ExpectedNames(["text", "label"]), ReadOptions())


def test_a_query_does_not_hide_the_suffix(site):
    ROWS.to_excel(workbook := io.BytesIO(), index=False)
    site.files = {
        "a.xlsx": workbook.getvalue(),
        "a.jsonl.gz": gzip.compress(ROWS.to_json(orient="records", lines=True).encode()),
        "a%20b.csv": ROWS.to_csv(index=False).encode(),
    }
    for name in site.files:
        table = read(site.url(name))
        assert table.frame.to_dict("list") == ROWS.to_dict("list")
        assert table.name.startswith(f"http://{site.host}/{name}") and "SECRET" not in table.name
    assert data_suffix("a.CSV.gz?versionId=1.2") == data_suffix("day-?.csv") == ".csv"


def test_no_log_holds_a_secret(site, caplog):
    events = "user,item,time,title\n" + "".join(f"u{n},i{n},2024-01-0{n},T{n}\n" for n in (1, 2, 3))
    site.files = {"a.csv": ROWS.to_csv(index=False).encode(), "events.csv": events.encode()}
    with caplog.at_level(logging.DEBUG):
        TASKS["classification"].read(site.url("a.csv"), ReadOptions())
        TASKS["click"].read(site.url("events.csv"), ReadOptions())
    assert f"{site.host}/a.csv" in caplog.text and "SECRET" not in caplog.text


@pytest.mark.parametrize(
    ("content", "login", "message"),
    [
        (404, LOGIN, "a.csv: 127.0.0.1 answered 404 Not Found"),
        (501, LOGIN, "a.csv: 127.0.0.1 answered 501 Not Implemented"),
        (b"text\n", "ann:SECRET", "a.csv: 127.0.0.1 answered 403 Forbidden"),
        (b"text\n", "ann:SECRET/SECRET", "%2F"),
        (b"text,label\na,b,c\n", LOGIN, "a.csv, line 2 has 3 cells"),
        (b"\x1f\x8b damaged", LOGIN, "a.csv: it is damaged"),
    ],
)
def test_no_error_holds_a_secret(site, content, login, message):
    site.files = {"a.csv": content}
    with pytest.raises(DataError, match=message) as raised:
        read(site.url("a.csv").replace(LOGIN, login))
    assert "SECRET" not in "".join(traceback.format_exception(raised.value))
