import json
import logging
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rec_tag import progress
from rec_tag.redaction import printable, shown_url, without_secrets


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Read https://a.org/b.csv?sig=x%2F&y=1, line 3.", "Read https://a.org/b.csv, line 3."),
        ("url='HTTP://ann:p@ss/w?rd@a.org:80/b?token'", "url='HTTP://a.org:80/b'"),
        ("postgresql://ann:pw@db/site?password=pw: refused", "postgresql://db/site: refused"),
        ("--out https:/ann:pw@a.org/b?sig=x is no file", "--out https:/a.org/b is no file"),
        ("https://token@a.org/b", "https://a.org/b"),
        ("https://a.org:8080/b@2/c?to=a@b.org", "https://a.org:8080/b@2/c"),
        ("s3://logs/day-?.csv", "s3://logs/day-?.csv"),
        ("Is it ann@a.org?", "Is it ann@a.org?"),
    ],
)
def test_a_url_loses_its_secrets(text, shown):
    assert without_secrets(text) == shown


@settings(derandomize=True, max_examples=50)
@given(st.text(st.characters(max_codepoint=0x2070)))
def test_printable_json_keeps_its_value(text):
    assert json.loads(printable(json.dumps(text, ensure_ascii=False))) == text


def test_control_codes_reach_neither_stream(capsys):
    label = "a\x1b]0;title\x07\x9b2J\r\u202eb"
    with progress.shown(), progress.printable_stdout():
        progress.logger.info(f"é {label}\n100%")
        sys.stdout.write(f"é {label}\n100%\n")
    spelled = "é a\\u001b]0;title\\u0007\\u009b2J\\u000d\\u202eb\n100%\n"
    assert capsys.readouterr() == (spelled, spelled)


def test_a_recording_has_what_is_not_shown_but_not_what_is_hidden(caplog):
    with caplog.at_level(logging.WARNING, "rec_tag"), progress.recorded(records := []):
        progress.logger.info("a note")
        with progress.hidden():
            progress.logger.warning("a repeat")
        progress.logger.warning("a warning")
    assert [record.getMessage() for record in records] == ["a note", "a warning"]
    assert caplog.messages == ["a warning"]


@pytest.mark.parametrize(
    "url",
    [
        "https://u:p@h/a.csv?e=a@b&sig=SECRET",
        "https://h/a.csv?sig=a b&k=SECRET",
        "https://u:p w@h/a.csv",
        "https://me@example.com:pa/ss@h/a.csv",
    ],
)
def test_an_at_sign_or_a_space_hides_no_secret(url):
    assert shown_url(url) == "https://h/a.csv"
