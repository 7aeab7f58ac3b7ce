import gzip

import pytest

from rec_tag.data.clicks.last_line import without_unfinished_line
from rec_tag.data.clicks.reader import read_events_alone
from rec_tag.data.read_options import ReadOptions
from tests.click_files import write_mind

TIMES = ["2024-01-01 10:00:01", "2024-01-01 10:00:02", "2024-01-01 10:00:33"]
ROWS = list(zip(["ann", "bob", "zoë"], ["N1", "N2", "N12"], TIMES, strict=True))
LOGS = {
    "time last.csv": ("user,item,time\n", "{},{},{}\n", True),
    "flag last.csv": ("user,item,time,clicked\r\n", "{},{},{},1\r\n", True),
    "id last.tsv": ("time\tuser\titem\n", "{2}\t{0}\t{1}\n", False),
    "events.jsonl": ("", '{{"user": "{}", "item": "{}", "tags": [1], "time": "{}"}}\n', True),
}


def read(path):
    return read_events_alone(path, ReadOptions(), {}, without_unfinished_line)


@pytest.mark.parametrize("name", LOGS)
def test_a_last_line_is_left_wherever_it_is_cut_and_kept_if_it_is_plainly_whole(
    tmp_path, caplog, name
):
    header, form, plainly_whole = LOGS[name]
    *lines, last = (form.format(*row).encode() for row in ROWS)
    for end in range(1, len(last) + 1):
        (tmp_path / name).write_bytes(header.encode() + b"".join(lines) + last[:end])
        caplog.clear()
        whole = end >= len(last.rstrip()) + (not plainly_whole)
        assert read(tmp_path / name).users.tolist() == ["ann", "bob", "zoë"][: 2 + whole]
        assert (f"line {3 + bool(header)} has no line break" in caplog.text) != whole


def test_an_archive_an_array_and_a_lone_header_are_finished(tmp_path):
    row = '{"time": 1700000000, "user": "u", "item": "N1"}'
    files = {
        "events.csv.gz": (gzip.compress(b"time,user,item\n1700000000,u,N1"), 1),
        "one line.json": (f"[{row}]".encode(), 1),
        "bracket last.json": (f"[\n{row}\n]".encode(), 1),
        "header.csv": (b"time,user,item", 0),
    }
    for name, (content, rows) in files.items():
        (tmp_path / name).write_bytes(content)
        assert len(read(tmp_path / name)) == rows


def test_minds_last_line_may_lack_candidates(tmp_path):
    folder = write_mind(tmp_path, ["1\tU\t1700000000\tN1\tN2-1 N3-0"])
    with (folder / "behaviors.tsv").open("a") as file:
        file.write("2\tU\t1700000001\tN1\tN4-1")
    assert len(read(folder)) == 1
