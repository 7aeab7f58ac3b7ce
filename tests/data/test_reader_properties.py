import csv
import gzip
import io
import zipfile

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rec_tag.data.documents.documents import Schema
from rec_tag.data.documents.reader import read_documents, stream_documents
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import RecTagError
from tests.table_files import read_table, workbook

quick = settings(derandomize=True, deadline=None, max_examples=40)

COLUMNS = ["id", "text", "tags"]
FRAME = pd.DataFrame([["1", "Why, though?", "a|b"], ["2", "Two\nlines", "b"]], columns=COLUMNS)

characters = st.sampled_from("\"',;|\t\r\n \\\u2028\x85") | st.characters(
    codec="utf-8", exclude_characters="\0\ufeff"
)
cells = st.text(characters, max_size=8) | st.sampled_from(["NA", "nan", "007", "1e3"])
# Texts that look like the formats that hold them.
fragments = st.sampled_from(
    [
        *'"\\\n\t,;',
        "id,text,tags",
        "id\ttext\ttags",
        "text",
        "__label__a ",
        '{"a": 1}',
        "sep=;",
        "::",
    ]
)
texts = st.lists(fragments | cells, max_size=4).map("".join)


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.csv"), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


VALID = {
    "a.csv": FRAME.to_csv(index=False).encode(),
    "a.tsv": FRAME.to_csv(index=False, sep="\t").encode(),
    "a.jsonl": FRAME.to_json(orient="records", lines=True).encode(),
    "a.parquet": FRAME.to_parquet(),
    "a.csv.gz": gzip.compress(FRAME.to_csv().encode(), mtime=0),
    "a.zip": zipped(FRAME.to_csv()),
    "a.txt": b"__label__a __label__b Why?\n__label__b How?\n",
    "a.xml": b'<posts>\n<row Id="1" PostTypeId="1" Title="Why?" Tags="|a|" />\n</posts>',
    "a.xlsx": workbook(Posts=[COLUMNS, *FRAME.to_numpy()]),
    "a.7z": b"7z\xbc\xaf\x27\x1c\0\4",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.mark.parametrize("form", [",", ";", "\t", "jsonl", "parquet"])
@quick
@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=5))
def test_any_table_written_and_read_back_is_unchanged(folder, form, pairs):
    rows = [[str(number), *pair] for number, pair in enumerate(pairs)]
    frame = pd.DataFrame(rows, columns=COLUMNS)
    path = folder / f"table.{form if form.isalpha() else 'csv'}"
    if form == "jsonl":
        frame.to_json(path, orient="records", lines=True, force_ascii=False)
    elif form == "parquet":
        frame.to_parquet(path)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=form).writerows([COLUMNS, *rows])
    assert read_table(path, expected=COLUMNS).frame.to_numpy().tolist() == rows


def predicted_texts(path):
    parts = stream_documents(path, ReadOptions(), Schema(("text",)))
    return [text for part in parts for text in part.joined()]


@pytest.mark.parametrize("delimiter", [",", "\t"])
@quick
@given(st.lists(texts, max_size=5))
def test_any_texts_in_one_column_come_back_row_for_row(folder, delimiter, column):
    with (folder / "one.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([text] for text in ["text", *column])
    assert predicted_texts(folder / "one.csv") == column


@quick
@given(st.lists(texts.map(lambda text: " ".join(text.split())).filter(str.isprintable), max_size=5))
def test_any_texts_in_a_workbook_or_in_plain_lines_come_back_row_for_row(folder, column):
    rows = [[number, f"a {text} z"] for number, text in enumerate(column)]
    (folder / "book.xlsx").write_bytes(workbook(Posts=[["id", "text"], *rows]))
    assert predicted_texts(folder / "book.xlsx") == [text for _, text in rows]
    lines = ["A first line", *column, *["A last line"] * len(column)]
    (folder / "lines.txt").write_text("\n".join(lines), "utf-8")
    assert predicted_texts(folder / "lines.txt") == lines


@quick
@given(cells.map(str.strip).filter(str.isprintable).filter(bool))
def test_any_tag_in_a_printed_list_is_read_back(tag):
    frame = pd.DataFrame({"text": ["a"], "tags": [str([tag, "another tag"])]})
    assert read_documents(frame, ReadOptions(), multi_label=True).labels == [(tag, "another tag")]


@pytest.mark.parametrize("name", VALID)
@quick
@given(st.data())
def test_any_bytes_give_rows_or_one_of_our_errors(folder, name, data):
    valid = VALID[name]
    start = data.draw(st.integers(0, len(valid)))
    end = start + data.draw(st.integers(0, 4) | st.just(len(valid)))
    noise = data.draw(st.binary(max_size=4) | cells.map(str.encode))
    (folder / name).write_bytes(valid[:start] + noise + valid[end:])
    for trained in (None, Schema(("title", "content"), "tags")):
        try:
            documents = read_documents(
                folder / name, ReadOptions(), multi_label=True, trained=trained
            )
        except RecTagError as error:
            assert name in str(error)
        else:
            assert len(documents.ids) == len(documents.joined()) == len(documents)
