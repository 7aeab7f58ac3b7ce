"""Where users' data lives: workbooks, parts, URLs, Arrow tables and standard input."""

import datetime
import gzip
import io
import json
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import fsspec
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rec_tag.data.documents.documents import Schema
from rec_tag.data.documents.reader import read_documents, stream_documents
from rec_tag.data.io import limits
from rec_tag.data.io.locations import is_location
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError
from tests.table_files import read_table, workbook

FRAME = pd.DataFrame(
    {"text": ["Dense bread", "Flat tyre", "Rye"], "label": ["food", "bike", "food"]}
)
ROWS = FRAME.to_numpy().tolist()
CSV = FRAME.to_csv(index=False)


def read(source, **options):
    documents = read_documents(source, ReadOptions(**options), multi_label=False)
    return [[text, *row] for text, row in zip(documents.joined(), documents.labels, strict=True)]


def parts(source, **options):
    stream = stream_documents(source, ReadOptions(**options), Schema(("text",)))
    return (documents.joined() for documents in stream)


def texts(source, **options):
    return [text for part in parts(source, **options) for text in part]


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def test_a_workbook_is_read_under_its_title_and_knows_its_rows(write):
    rows = [[], [None, "Export"], [], [None, "id", "text"], [None, 7, datetime.date(2024, 1, 31)]]
    table = read_table(write("a.xlsx", workbook(Empty=[], Posts=rows)), ["id", "text"])
    assert table.frame.to_numpy().tolist() == [["7", "2024-01-31"]]
    assert table.where(0).endswith("a.xlsx, sheet Posts, row 5")


def test_one_of_several_sheets_must_be_chosen(write):
    sheets = {"Notes": [["Read me"]], "Posts": [list(FRAME), *ROWS], "Bare": ROWS}
    assert read(write("a.xlsx", workbook(**sheets))) == ROWS
    path = write("a.xlsx", workbook(**sheets, Older=sheets["Posts"]))
    for options in ({}, {"sheet": "Post"}):
        with pytest.raises(DataError, match="--sheet: Notes, Posts, Bare"):
            read(path, **options)
    assert read(path, sheet="posts") == read(path, sheet="Bare", header=("text", "label")) == ROWS


def test_a_cell_in_the_far_corner_of_a_sheet_is_refused_before_the_grid_is_made(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "text", "stray"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DataError, match="save the sheet as CSV"):
        read(tmp_path / "a.xlsx")


def test_sparks_parts_are_one_table_with_the_columns_of_their_folders(write, tmp_path):
    for number, (text, label) in enumerate(ROWS):
        name = f"part-0000{number}-3f1c0c1e-9a3b-4c55-8d11-0a1b2c3d4e5f.c000.snappy.parquet"
        write(f"out/label={label}%2F{number}/{name}", pd.DataFrame({"text": [text]}).to_parquet())
    write("out/_SUCCESS", ""), write("out/._SUCCESS.crc", "\0")
    assert sorted(read(tmp_path / "out")) == [
        ["Dense bread", "food/0"],
        ["Flat tyre", "bike/1"],
        ["Rye", "food/2"],
    ]


@pytest.mark.parametrize("name", ["part-{}.csv", "export-{:012}", "{:012}.csv.gz"])
def test_parts_are_read_in_order_from_a_folder_or_a_glob(write, tmp_path, name):
    for number, row in zip([2, 9, 10], ROWS, strict=True):
        content = f"text,label\n{','.join(row)}\n".encode()
        write(f"out/{name.format(number)}", content if "part" in name else gzip.compress(content))
    write(f"out/{name.format(3)}", "")
    assert read(tmp_path / "out") == read(f"{tmp_path}/o*/*") == ROWS
    assert read_table(tmp_path / "out").where(2).endswith(f"{name.format(10)}, line 2")


def test_files_that_are_not_parts_of_one_table_are_not_joined(write, tmp_path):
    write("train.csv", CSV), write("test.csv", "text,topic\na,b\n")
    with pytest.raises(DataError, match=r"holds test\.csv, train\.csv"):
        read(tmp_path)
    with pytest.raises(DataError, match="has the columns text, label, but"):
        read(tmp_path / "*.csv")
    with pytest.raises(DataError, match="No file matches"):
        read(tmp_path / "*.tsv")
    assert read(write("[1].csv", CSV)) == ROWS


def test_urls_of_files_folders_and_globs():
    memory = fsspec.filesystem("memory")
    files = {
        "a.csv.gz": gzip.compress(CSV.encode()),
        "a.csv.zst": pa.compress(CSV.encode(), "zstd", asbytes=True),
        "a.xlsx": workbook(Posts=[list(FRAME), *ROWS]),
        "a.jsonl": FRAME.to_json(orient="records", lines=True).encode(),
        "parts/0.parquet": FRAME[:2].to_parquet(),
        "parts/1.parquet": FRAME[2:].to_parquet(),
        "classes/food/1.txt": b"Rye",
    }
    memory.pipe({f"/sources/{name}": content for name, content in files.items()})
    for name in [*list(files)[:4], "parts", "parts/", "parts/*.parquet"] * 2:
        assert read(f"memory://sources/{name}") == ROWS, name
    assert read("memory://sources/classes") == ROWS[2:]
    with pytest.raises(DataError, match=r"memory://sources/b\.csv: No such file"):
        read("memory://sources/b.csv")
    with pytest.raises(DataError, match="Can't read nowhere://"):
        read("nowhere://a.csv")
    memory.rm("/sources", recursive=True)


def test_tables_and_columns_of_polars_and_arrow():
    for table in (pl.from_pandas(FRAME), pa.table(FRAME), pa.record_batch(FRAME)):
        assert read(table) == ROWS
        assert texts(table["text"]) == FRAME["text"].tolist()
    assert read(pl.from_pandas(FRAME).cast({"label": pl.Categorical})) == ROWS
    lists = pl.DataFrame({"text": ["a", "b"], "tags": [["x", "y"], None]})
    assert read_documents(lists, ReadOptions(), multi_label=True).labels == [("x", "y"), ()]


@pytest.mark.parametrize("metadata", [b"{not json", b"[]", b"\xff"])
def test_the_metadata_of_pandas_does_not_matter(tmp_path, metadata):
    table = pa.table(FRAME).replace_schema_metadata({b"pandas": metadata})
    pq.write_table(table, tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet") == ROWS


@pytest.mark.parametrize("name", ["posts.db", "posts.csv"])
def test_a_database_is_named_for_what_it_is(tmp_path, name):
    with closing(sqlite3.connect(tmp_path / name)) as connection:
        FRAME.to_sql("posts", connection)
    with pytest.raises(DataError, match="is a SQLite database"):
        read(tmp_path / name)


@pytest.mark.parametrize("delimiter", [",", "\t", "::"])
def test_a_file_with_no_header_is_refused_until_its_columns_are_named(write, delimiter):
    path = write("a.csv", "".join(f"{delimiter.join(row)}\n" for row in ROWS * 3))
    with pytest.raises(DataError, match="--header"):
        read(path)
    assert read(path, header=("text", "label")) == ROWS * 3
    with pytest.raises(DataError, match="line 1 has 2 cells, but 3 columns were named"):
        read(path, header=("id", "text", "label"))


@pytest.mark.parametrize("names", [("review", "label"), ("text", "mood"), ("review", "mood")])
@pytest.mark.parametrize("order", [1, -1])
def test_two_columns_need_no_option(names, order):
    rows = [[f"A long review, number {row}", "ab"[row % 2]] for row in range(6)]
    assert read(pd.DataFrame(rows, columns=names).iloc[:, ::order]) == rows


@pytest.mark.parametrize(
    "columns",
    [
        {"question": ["Why is it so?"] * 2, "reply": ["It just is so"] * 2},
        {"id": ["a", "b"], "label": ["x", "x"]},
        {"price": [1.5, 2], "label": ["x", "x"]},
        {"text": ["a", "b"], "url": ["x", "y"]},
    ],
)
def test_two_columns_are_not_guessed_at(columns):
    with pytest.raises(DataError, match="Name the right one"):
        read(pd.DataFrame(columns))


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize(
    "line", ["It has id, title, body, and more.", '{"a" is not JSON', "Use a __label__x prefix"]
)
def test_prose_is_never_another_format(write, place, line):
    lines = ["First", "", "Last"]
    lines.insert(place, line)
    assert texts(write("a.txt", "\n".join(lines))) == lines


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_a_line_of_column_names_further_down_is_a_text(write, name):
    lines = ["text", "Why this header?", "id,title,text", "a,b,c"]
    assert texts(write(name, "\n".join(lines))) == lines[name == "a.csv" :]


@pytest.mark.parametrize("part_rows", [1, 2, 100])
def test_empty_rows_keep_their_places_but_not_at_the_end(write, monkeypatch, part_rows):
    monkeypatch.setattr(limits, "PART_ROWS", part_rows)
    rows = [["id", "text"], [1, "a"], [None, None], [None, None], [4, "b"], [None, " "]]
    files = {
        "a.csv": "id,text\n1,a\n,\n\n,\n4,b\n,\n\n,\n",
        "a.xlsx": workbook(Posts=rows),
        "a.jsonl": '{"id": 1, "text": "a"}\n{}\n\n{"id": null}\n{"text": "b"}\n{}\n',
        "a.parquet": pd.DataFrame(rows[1:], columns=rows[0]).to_parquet(),
    }
    for name, content in files.items():
        assert texts(write(name, content)) == ["a", "", "", "b"], name


def test_a_column_of_tags_may_be_text():
    frame = FRAME.rename(columns={"text": "title", "label": "category"}).assign(tags="a b")
    options = ReadOptions(text=("title", "tags"), target="category")
    trained = read_documents(frame, options, multi_label=False).schema
    unlabelled = frame.drop(columns="category")
    [documents] = stream_documents(unlabelled, ReadOptions(), trained)
    assert documents.joined()[2] == "Rye\na b"
    assert not read_documents(unlabelled, ReadOptions(), multi_label=False, trained=trained).labels


@pytest.mark.parametrize("cell", [{"a": 1}, [["a"]], object()])
def test_an_object_is_never_a_text(cell):
    with pytest.raises(DataError, match=r"item 1, column text: .* is nested or an object"):
        texts(["fine", cell])


@pytest.mark.parametrize("form", [str, lambda text: json.dumps({"text": text}, ensure_ascii=False)])
def test_standard_input_is_answered_as_it_arrives(monkeypatch, form):
    content = "".join(f"{form(text)}\n" for text in ["a", "", "é", "d"]).encode()
    cut = content.index("é".encode()) + 1
    chunks = [content[:cut], content[cut:-1], b""]
    buffer = SimpleNamespace(read1=lambda _: chunks.pop(0))
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=buffer))
    stream = parts("-")
    assert (next(stream), len(chunks)) == (["a", ""], 2)
    assert list(stream) == [["é"], ["d"]]


def test_standard_input_may_be_a_table(monkeypatch):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(CSV.encode())))
    assert texts("-") == FRAME["text"].tolist()


def test_a_text_is_told_from_the_name_of_data(tmp_path):
    names = ["-", str(tmp_path), "posts.csv", "s3://bucket/a", f"{tmp_path}/my posts*.csv"]
    prose = ["bread", "", ".", "and/or", "Open posts.csv", "http://a.b is down", "a" * 9999, "\0"]
    assert all(map(is_location, names))
    assert [text for text in prose if is_location(text)] == ["."]


@pytest.mark.parametrize("pattern", ["label=*", "**/*.parquet"])
def test_a_glob_may_choose_partitions(tmp_path, pattern):
    FRAME.to_parquet(tmp_path, partition_cols=["label"])
    assert sorted(read(tmp_path / pattern)) == sorted(ROWS)
