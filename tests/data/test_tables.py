import csv
import gzip
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from rec_tag.data.io import limits
from rec_tag.errors import DataError, OptionError
from tests.table_files import read_table

EXPECTED = ["id", "title", "tags"]
CLEAN = 'id,title,tags\n007,"Salt, or not?",NA\n1e3,null,nan\n'
ROWS = [["007", "Salt, or not?", "NA"], ["1e3", "null", "nan"]]


@pytest.fixture
def read(tmp_path):
    def read(content, name="posts.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, expected=EXPECTED, **options)

    return read


def rows_of(table):
    columns = [table.strings(table.find(name)) for name in EXPECTED if table.find(name)]
    return [list(row) for row in zip(*columns, strict=True)]


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").strip(),
        "My posts,,\n\n# Exported: May 1, 2024\n" + CLEAN,
        "Tags\n" + CLEAN,
        CLEAN.replace("\n1e3", "\n\n  \n\ufeffid,title,tags\n1e3") + ",,\n",
        CLEAN.replace("id,title,tags", "ID,Title ,Tags"),
        CLEAN.replace("\n", ",,\n"),
        "sep=;\nid;title;tags\n007;Salt, or not?;NA\n1e3;null;nan\n",
        "id\ttitle\ttags\n007\tSalt, or not?\tNA\n1e3\tnull\tnan\n",
        'id, title, tags\n007, "Salt, or not?", NA\n1e3, null, nan\n',
        '"id","title","tags"\n"007","Salt, or not?","NA"\n"1e3","null","nan"\n',
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, content):
    assert rows_of(read(content)) == ROWS


def test_every_format_gives_the_same_cells(read):
    frame = pd.DataFrame(ROWS, columns=EXPECTED)
    lines = frame.to_json(orient="records", lines=True)
    files = {
        "a.csv.gz": gzip.compress(CLEAN.encode()),
        "a.zip": zipped(**{"../in/a.jsonl": lines, "__MACOSX/._a.jsonl": "x", "README": "x"}),
        "a.JSONL": lines + '\n{"id": null}\n',
        "a.json": frame.to_json(orient="records", indent=2),
        "a.parquet": frame.set_index("id").to_parquet(),
        "a.parquet.gz": gzip.compress(frame.to_parquet()),
    }
    for name, content in files.items():
        assert rows_of(read(content, name)) == ROWS, name
    assert rows_of(read_table(frame.set_index("id"), expected=EXPECTED)) == ROWS


def test_rows_know_their_lines_across_parts(read, monkeypatch):
    monkeypatch.setattr(limits, "PART_ROWS", 2)
    table = read('Export\nid,title\n1,"two\nlines"\n\n2,a\u2028b\x85c\n3\n')
    assert rows_of(table) == [["1", "two\nlines"], ["2", "a\u2028b\x85c"], ["3", ""]]
    assert [table.where(row).split("posts.csv, ")[1] for row in range(3)] == [
        "line 3",
        "line 6",
        "line 7",
    ]


def test_a_json_key_may_first_appear_in_a_later_part(read, monkeypatch):
    monkeypatch.setattr(limits, "PART_ROWS", 1)
    table = read('{"id": 9007199254740993}\n{"ID": 2, "title": "cut \\ud83d"}\n', "a.jsonl")
    assert rows_of(table) == [["9007199254740993", ""], ["2", "cut \ufffd"]]


def test_column_names_inside_a_text_are_not_the_header(read):
    assert rows_of(read('title,tags\n"Parse\nid,title,tags\nhow?",csv\n')) == [
        ["Parse\nid,title,tags\nhow?", "csv"]
    ]
    assert list(read("question,topic\nWhat is it?,title\n").frame) == ["question", "topic"]


def test_a_file_of_one_column_keeps_empty_rows_and_commas(read):
    table = read('title\nSalt, or not?\n\n"a ""b"""\ntitle\n')
    assert table.strings("title").tolist() == ["Salt, or not?", "", 'a "b"', "title"]


@pytest.mark.parametrize("last", ["A plain title", 'A pan of 12"', '"Quoted" at first'])
def test_a_stray_quote_in_a_tsv_swallows_nothing(read, last):
    rows = [["1", '"Never closed', "a"], ["2", "Next", "b"], ["3", last, "c"]]
    content = "".join("\t".join(row) + "\n" for row in [EXPECTED, *rows])
    assert rows_of(read(content, "a.tsv")) == rows


def test_a_long_cell_is_read(read):
    buffer = io.StringIO()
    csv.writer(buffer).writerows([["id", "title"], ["1", "word, " * 100_000]])
    assert len(read(buffer.getvalue()).strings("title")[0]) == 600_000


@pytest.mark.parametrize(
    ("encoding", "word", "line"),
    [("utf-16-le", "crème", 1), ("cp1252", "crème", 3), ("gb18030", "面包", 3)],
)
def test_another_encoding_is_read_once_named(read, encoding, word, line):
    content = f"id,title\n1,plain\n2,{word}\n".encode(encoding)
    with pytest.raises(DataError, match=rf"line {line} .*--encoding"):
        read(content)
    assert rows_of(read(content, encoding=encoding))[1] == ["2", word]


def test_an_unknown_encoding_is_a_wrong_option(read):
    with pytest.raises(OptionError, match="--encoding ansi-ish"):
        read(CLEAN, encoding="ansi-ish")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "\n\n", "is empty"),
        ("a.csv", "id,title\n1,a\n2,Salt, or not\n", "line 3 has 3 cells"),
        ("a.csv", 'id,title\n1,"open\n2,b\n', "line 2 opens a quote"),
        ("a.csv", 'id,title\n1,"open\n2,"b"\n', "line 2 opens a quote"),
        ("a.csv", "id,title\n1,a\0b\n", "line 2 .*NULs"),
        ("a.jsonl", '{"id": 1}\n{"id": \n', "line 2 is not valid JSON"),
        ("a.jsonl", '{"id": 1}\n7\n', "line 2 is not an object"),
        ("a.jsonl", "[" * 100_000, "not valid JSON"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "damaged"),
        ("a.parquet", CLEAN, "damaged"),
        ("a.zip", zipped(**{"a.csv": CLEAN, "b.csv": CLEAN}), r"holds 2 \(a.csv, b.csv\)"),
        ("a.xlsx", zipped(sheet=""), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_refusal_names_the_file_and_the_cause(read, name, content, message):
    with pytest.raises(DataError, match=f"{name}.*{message}"):
        read(content, name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"nowhere\.csv: No such file"):
        read_table(tmp_path / "nowhere.csv", expected=EXPECTED)


def test_input_past_a_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_CHARACTERS", 100)
    monkeypatch.setattr(limits, "MAX_COLUMNS", 5)
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 1000)
    with pytest.raises(DataError, match="line 2 is longer than the limit of 100"):
        read("title\n" + "x" * 101)
    with pytest.raises(DataError, match="limit of 5 columns"):
        read("a,b,c,d,e,f\n")
    with pytest.raises(DataError, match="limit of 5 keys"):
        read(json.dumps(dict.fromkeys("abcdef", 1)), "a.jsonl")
    bomb = b"title\n" + b"\n" * 2_000_000
    for name, content in {"a.csv.gz": gzip.compress(bomb), "a.zip": zipped(a=bomb)}.items():
        with pytest.raises(DataError, match="unpacks to more than"):
            read(content, name)


def test_typed_cells_become_strings():
    frame = pd.DataFrame(
        {
            "float": [7.0, np.nan, 0.5],
            "int": pd.array([1, None, 3], dtype="Int64"),
            "mixed": [["a", "b"], None, True],
            "category": pd.Categorical(["x", None, "x"]),
        },
        index=[5, 6, 7],
    )
    table = read_table(frame, expected=[], name="the posts")
    assert [table.strings(column).tolist() for column in frame] == [
        ["7", "", "0.5"],
        ["1", "", "3"],
        ["a b", "", "True"],
        ["x", "", "x"],
    ]
    assert table.where(1) == "the posts, row 6"


def test_find_prefers_the_earlier_name_and_refuses_twins(read):
    table = read("Item ID,title,tags,tags\n1,a,b,c\n")
    assert table.find("absent", "item_id", "title") == "Item ID"
    assert table.find("absent") is None
    with pytest.raises(DataError, match="2 columns named tags"):
        table.find("tags")


def test_sparks_backslashes_before_quotes_are_read(read):
    content = r"""id,title,tags
1,"Say \"hi\", twice",C:\dir
2,"A pan of 12\"","a\\b,c"
"""
    assert rows_of(read(content)) == [
        ["1", 'Say "hi", twice', r"C:\dir"],
        ["2", 'A pan of 12"', r"a\b,c"],
    ]
    assert rows_of(read('id,title\n"C:\\",b\n')) == [["C:\\", "b"]]


def test_a_byte_order_mark_settles_utf_16(read):
    assert rows_of(read(CLEAN.encode("utf-16"))) == ROWS


@pytest.mark.parametrize("other", ['Say "hi"', "Two\nlines"])
def test_a_tsv_that_quotes_its_cells_may_hold_what_looks_like_rows(read, other):
    rows = [[other, "x"], ["a\tb\nc", "y"]]
    csv.writer(buffer := io.StringIO(), delimiter="\t").writerows([["title", "tags"], *rows])
    assert rows_of(read(buffer.getvalue(), "a.tsv")) == rows


def test_one_json_object_of_columns_is_not_taken_for_one_row(read):
    with pytest.raises(DataError, match="one row, or 2 rows stored by column"):
        read('{"title": ["Salt", "Rye"], "tags": ["a", "b"]}\n\n', "posts.json")
    assert len(read('{"title": "Salt", "tags": ["a", "b"]}', "posts.json")) == 1
