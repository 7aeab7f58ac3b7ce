"""`rec-tag serve --store`, over HTTP."""

import json
import shutil
import socket
import sqlite3
import time
from contextlib import closing
from urllib.parse import quote

import pytest
from prometheus_client.parser import text_string_to_metric_families

from rec_tag.cli.main import main
from rec_tag.server.openapi import description
from rec_tag.store import Store
from tests.servers import OPENAPI, eventually, served
from tests.stores import ON_POSTGRESQL, administer, new_address

GOOD = {"user": "refused", "item": "N1"}


@pytest.fixture(scope="module")
def address(ingest, tmp_path_factory):
    return ingest(tmp_path_factory.mktemp("store") / "site.db")


@pytest.fixture(scope="module")
def ask(news, address):
    with served(news, "--store", address) as server:
        yield server
    assert server.process.returncode == 0


def recommend(ask, **body):
    status, answer = ask("/api/recommend", body)
    assert status == 200, answer
    return answer


def ids(answer):
    return [each["item"] for each in answer["items"]]


def test_similar_items_are_those_of_the_model(ask, trained):
    expected = trained("rnn").similar("N1", top_k=3)["item"].tolist()
    assert ids(ask("/api/similar", {"item": "N1", "top_k": 3})[1]) == expected


def test_an_event_shapes_the_next_list_and_a_deletion_undoes_it(ask, address):
    user = "ann/1'; --%s é"
    before = recommend(ask, user=user, top_k=3)
    assert (before["history"], before["model"], before["version"]) == (0, "news", 1)
    events = [{"user": user, "item": item, "id": f"e{item}"} for item in ids(before)]
    assert ask("/api/events", events) == (200, {"stored": 3, "duplicates": 0})
    assert ask("/api/events", events) == (200, {"stored": 0, "duplicates": 3})
    after = recommend(ask, user=user)
    assert after["history"] == 3 and not {*ids(before)} & {*ids(after)}
    with Store(address) as store:
        titles = [store.items()[id].fields["title"] for id in ids(after)]
    assert [each["title"] for each in after["items"]] == titles
    assert ask(f"/api/users/{quote(user, safe='')}", method="DELETE") == (200, {"deleted": 3})
    assert recommend(ask, user=user)["history"] == 0


def test_ids_may_be_integers_and_times_have_several_forms(ask, address):
    times = [1e9, "1000000001", "2001-09-09T03:46:42+02:00", "2001-09-09 01:46:43"]
    ask("/api/events", [{"user": 42, "item": "N1", "time": time} for time in times])
    with Store(address) as store:
        assert [time - 1e9 for _, time, _ in store.history("42")] == [0, 1, 2, 3]
    assert recommend(ask, user=" 42.0", at=1e9 + 2)["history"] == 2
    history = [{"item": "N1", "time": time} for time in times]
    assert recommend(ask, history=[*history], at=1e9 + 2)["history"] == 2
    assert recommend(ask, history=["N1", "unknown"])["history"] == 1


def test_a_flag_or_a_category_may_be_a_number_and_an_argument_null(ask):
    events = [{"user": "flags", "item": f"N{n + 1}", "clicked": n} for n in (0, 1)]
    assert ask("/api/events", events)[0] == 200
    assert recommend(ask, user="flags", exclude=None)["history"] == 1
    assert "No item has the category '5'" in recommend(ask, user=1, category=5)["warnings"][0]


def test_a_new_item_is_listed_and_trends(ask):
    item = {"item": 7, "title": "A rocket <b>and</b> a comet", "Category": ["fresh", "new"]}
    assert ask("/api/items", [item]) == (200, {"stored": 1})
    only = {"history": [], "where": {"category": "fresh"}}
    [before] = eventually(lambda: recommend(ask, **only)["items"])
    assert (before["item"], before["title"]) == ("7", item["title"])
    last = ids(recommend(ask, history=[], top_k=50))[-1]
    ask("/api/events", [{"user": f"fan{n}", "item": last} for n in range(50)])
    eventually(lambda: last in ids(recommend(ask, history=[])))


@pytest.mark.parametrize(
    ("route", "body", "status", "message"),
    [
        ("events", [GOOD, {"user": "u"}], 400, "Row 2 (index 1), field 'item'"),
        ("events", [GOOD, GOOD | {"user": "undefined"}], 400, "field 'user': stands for no user"),
        ("events", [GOOD, GOOD | {"item": True}], 400, "a string or an integer"),
        ("events", [GOOD, GOOD | {"item": "a\tb"}], 400, "control character"),
        ("events", [GOOD, GOOD | {"id": "x" * 257}], 400, "256 characters"),
        ("events", [GOOD, GOOD | {"time": 1.7e12}], 400, "milliseconds"),
        ("events", [GOOD, GOOD | {"time": "2999-01-01"}], 400, "ahead of the server's clock"),
        ("events", [GOOD, GOOD | {"time": float("nan")}], 400, "no real time"),
        ("events", [GOOD, GOOD | {"timestamp": 1}], 400, "no such field"),
        ("events", [GOOD] * 10_001, 400, "at most 10000"),
        ("events", GOOD, 400, "The body: Input should be a valid array"),
        ("events", b'[{"user": "\\ud800", "item": "a"}]', 400, "Invalid JSON"),
        ("events", b"[" * 100_000, 400, "Invalid JSON"),
        ("items", [{"item": "a", "size": {"w": 1}}], 400, "Row 1 (index 0), field 'size'"),
        ("items", [{"item": "a", "Title": "A"}], 400, "write it as 'title'"),
        ("items", [{"item": "a", "expires": "never"}], 400, "field 'expires'"),
        ("recommend", {}, 400, "either user or history"),
        ("recommend", {"user": "u", "history": []}, 400, "either user or history"),
        ("recommend", {"user": "u", "at": 1.7e12}, 400, "milliseconds"),
        ("recommend", {"user": "u", "top_k": 101}, 400, "at most 100"),
        ("recommend", {"user": "u", "where": {"colour": "red"}}, 400, "no attribute 'colour'"),
        ("recommend", {"user": "u", "max_age": "soon"}, 400, "soon"),
        ("recommend", {"history": [{"item": "a", "time": "x"}]}, 400, "should be a time"),
        ("recommend", {"history": ["a", {"item": "b", "time": 5}]}, 400, "or for none"),
        ("recommend", {"user": "u", "model": "shop"}, 404, "give one of news"),
        ("similar", {"item": "nothing"}, 404, "knows no item"),
        ("event", [], 404, "Malformed request"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_refused_whole(ask, route, body, status, message):
    found, answer = ask(f"/api/{route}", body)
    assert found == status and message in answer["error"]
    assert recommend(ask, user="refused")["history"] == 0


def test_an_at_in_milliseconds_is_refused_by_a_signature_too(ask):
    row = {"history": "N1", "exclude": "", "category": "", "at": 1.7e12, "max_age": 0}
    body = {"signature_name": "recommend_filtered", "instances": [row]}
    status, answer = ask("/v1/models/news:predict", body)
    assert status == 400 and "milliseconds" in answer["error"]


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}, {"Host": "127.0.0.1.shop.example"}],
)
def test_a_web_page_can_neither_post_nor_read(ask, headers):
    assert ask("/api/events", [GOOD], headers=headers)[0] == 403
    assert ask("/metrics", headers=headers)[0] == 403
    assert ask("/health", headers={"Host": f"[::1]:{ask.port}"})[0] == 200


def test_a_store_on_a_network_needs_a_token(news, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("REC_TAG_TOKEN", " ")
    assert main(["serve", str(news), "--store", str(tmp_path / "s.db"), "--host=0.0.0.0"]) == 2
    assert "Set REC_TAG_TOKEN" in capsys.readouterr().err


def test_a_locked_store_refuses_writes_and_lists_go_on(ask, address):
    with closing(sqlite3.connect(address)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert ask("/api/events", [GOOD])[0] == 503 and ask.response.headers["Retry-After"]
        assert recommend(ask, user="U1")["history"]
    assert ask("/api/events", [{"user": "after", "item": "N1"}])[0] == 200


def test_a_stalled_upload_times_out(ask):
    with socket.create_connection(("127.0.0.1", ask.port), timeout=60) as connection:
        connection.sendall(b"POST /api/events HTTP/1.1\r\nHost: localhost\r\n")
        connection.sendall(b"Content-Length: 99\r\n\r\n[")
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_metrics_have_no_text_of_a_request(ask):
    for path in ("/api/users/secret", "/secret", "/v1/models/secret"):
        ask(path, method="DELETE")
    text = ask("/metrics")[1]
    samples = [each for family in text_string_to_metric_families(text) for each in family.samples]
    values = {(each.name, *each.labels.values()): each.value for each in samples}
    assert values["rec_tag_requests_total", "unknown", "404"] >= 1 and "secret" not in text
    assert values["rec_tag_model_version", "news"] == values["rec_tag_store_up",] == 1


def test_the_openapi_file_is_current_and_each_of_its_routes_answers(ask):
    assert ask("/openapi.json")[1] == json.loads(OPENAPI.read_text()) == description()
    bodies = {"recommend": {"user": 1}, "similar": {"item": "N1"}}
    predict = {"signature_name": "recommend_joined", "instances": ["N1"]}
    for template, operations in description()["paths"].items():
        [method], path = operations, template.format(name="news", version=1, user="u")
        body = predict if ":predict" in path else bodies.get(path.removeprefix("/api/"), [])
        assert ask(path, body if method == "post" else None, method.upper())[0] == 200, path


class TestOnPostgresql:
    pytestmark = ON_POSTGRESQL

    def test_two_servers_through_a_kill_an_outage_and_a_new_version(self, news, ingest, tmp_path):
        address, base = ingest(new_address("postgresql", None)), tmp_path / "news"
        shutil.copytree(news, base)
        arguments, name = (base, "--store", address), address.rpartition("/")[2]
        events = [{"user": f"u{n % 7}", "item": f"N{n}", "id": n} for n in range(70)]
        asked = {"user": "u1", "at": 4e9}

        with served(*arguments, token="s3cret") as first:
            assert first("/api/events", events, headers={"Authorization": "Bearer no"})[0] == 401
            assert first("/health", headers={"Authorization": ""})[0] == 200
            with served(*arguments) as second:
                first("/api/items", [{"item": "new", "title": "A rocket and a comet"}])
                first("/api/events", events[:30])
                assert second("/api/events", events) == (200, {"stored": 40, "duplicates": 30})
                eventually(lambda: recommend(first, **asked) == recommend(second, **asked))
                assert second("/api/events", [{"user": "u1", "item": "new"}])[0] == 200
                second.process.kill()
            assert eventually(lambda: recommend(first, **asked)["history"] == 11)

            administer(
                f"ALTER DATABASE {name} ALLOW_CONNECTIONS false",
                f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'",
            )
            without = recommend(first, user="u1")
            assert without["items"] and without["history"] == 0
            assert "store is not available" in without["warnings"][0]
            assert first("/api/events", events)[0] == 503
            assert first("/health")[1]["store"] == "away"
            administer(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
            eventually(lambda: first("/api/events", events)[0] == 200)

            def settled():
                """The event from before the outage is counted only now, and then the whole log."""
                answer = recommend(first, **asked)
                time.sleep(10)
                return answer == recommend(first, **asked) and answer

            before = eventually(settled)
            shutil.copytree(base / "1", base / "draft").rename(base / "2")
            eventually(lambda: recommend(first, **asked)["version"] == 2)
            after = recommend(first, **asked)
            assert after["history"] == 11 and ids(after) == ids(before)
