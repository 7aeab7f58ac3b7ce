"""Tables of texts as help desks, shops and labelling tools export them."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rec_tag.data.documents.documents import Schema
from rec_tag.data.documents.reader import read_documents, stream_documents
from rec_tag.data.io import limits
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError

TEXTS = ["my dough is flat", "the chain slips off", "a comet at night"]
TAGS = [("bread", "cast iron"), ("bikes",), ()]


def read(source, multi_label=True, trained=None, **options):
    return read_documents(source, ReadOptions(**options), multi_label=multi_label, trained=trained)


@pytest.mark.parametrize(
    ("columns", "text"),
    [
        (["subject", "description"], ("subject", "description")),
        (["Description", "Summary"], ("Summary", "Description")),
        (["subject", "title", "description", "body"], ("title", "body")),
    ],
)
def test_titles_and_bodies_have_several_usual_names(columns, text):
    assert read(pd.DataFrame(dict.fromkeys(columns, TEXTS) | {"tags": TAGS})).schema.text == text


def test_of_two_columns_subject_may_hold_the_labels():
    table = pd.DataFrame({"text": TEXTS * 2, "subject": ["a", "b"] * 3})
    assert read(table, multi_label=False).schema.target == "subject"


def test_unread_columns_are_named(caplog):
    caplog.set_level("INFO", "rec_tag")
    rows = [
        {
            "title": f"ticket {row}",
            "tags": ["a"],
            "notes": f"what the agent wrote, {row}",
            "via": {"channel": ["web", "mail"][row % 2]},
            "seats": row**2,
            "number": row,
            "key": f"AB-{row}",
            "shop": "ours",
        }
        for row in range(8)
    ]
    read(rows)
    assert "not read: notes. To learn from them too, give --text 'title,notes'" in caplog.text
    assert "could also learn from seats, via.channel." in caplog.text


@pytest.mark.parametrize(
    ("column", "numbers", "is_refused"),
    [
        ("label", np.arange(60) / 7, True),
        ("resolution_hours", np.arange(60), True),
        ("wait", np.arange(60) ** 2 // 40, True),
        ("intent", np.arange(60), False),
        ("diagnosis_code", np.arange(60) / 7, False),
        ("hours", np.arange(60) % 5, False),
    ],
)
def test_measurements_are_no_classes(column, numbers, is_refused):
    table = pd.DataFrame({"text": "a text", column: numbers})
    if is_refused:
        with pytest.raises(DataError, match="looks like measurements"):
            read(table, multi_label=False, target=column)
    listed = pd.DataFrame({"label": np.unique(numbers)}) if is_refused else None
    assert len(read(table, multi_label=False, target=column, labels=listed)) == 60


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet", ".csv"])
def test_dotted_names_reach_into_objects_and_lists(suffix, tmp_path):
    table = pd.DataFrame(
        {
            "post": [{"Id": row, "title": {"rendered": text}} for row, text in enumerate(TEXTS)],
            "labels": [[{"name": tag, "colour": "red"} for tag in row] for row in TAGS],
        }
    )
    path = tmp_path / f"posts{suffix}"
    if suffix == ".parquet":
        table.to_parquet(path)
    elif suffix == ".csv":
        table.map(json.dumps).to_csv(path, index=False)
    else:
        table.to_json(path, orient="records", lines=True)
    found = read(path, text=("post.title.rendered",), target="labels.name", id="post.id")
    assert (found.joined(), found.labels, list(found.ids)) == (TEXTS, TAGS, [0, 1, 2])
    [again] = stream_documents(path, ReadOptions(), found.schema)
    assert again.joined() == TEXTS
    with pytest.raises(DataError, match=r"no column 'labels\.nmae'"):
        read(path, text=("post.title.rendered",), target="labels.nmae")


def test_messages_list_the_nested_names_and_an_exact_name_wins():
    row = {"title": {"raw": "x"}, "labels": [{"name": "a", "colour": "red"}], "labels.name": "b"}
    with pytest.raises(DataError, match=r"There are: title\.raw"):
        read([row])
    with pytest.raises(DataError, match=r"There are: labels\.name, labels\.colour"):
        read([row], text=("title.raw",))
    assert read([row], text=("title.raw",), target="labels.name").labels == [("b",)]


def test_answers_of_several_people_must_agree():
    def answered(cell, **options):
        return read([{"text": "a text", "label": cell}] * 3, **options).labels[0]

    assert answered([["a", "b"], ["b", "a"]]) == ("a", "b")
    assert answered(["a", "a", "a"], multi_label=False) == ("a",)
    with pytest.raises(DataError, match=r"row 0.*labels that differ"):
        answered([["a", "b"], ["a"]])
    with pytest.raises(DataError, match=r"row 0 has 2 labels.*: a, b"):
        answered(["a", "b", "a"], multi_label=False)


@pytest.mark.parametrize("indent", [None, 1])
def test_one_object_is_no_list_of_rows(indent, tmp_path):
    path = tmp_path / "nlu.json"
    path.write_text(json.dumps({"data": {"examples": [{"text": "a"}] * 2}}, indent=indent))
    with pytest.raises(DataError, match=r"one JSON object.*data\.examples"):
        read(path)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.lists(st.sampled_from(["a b", "c", "d"]), unique=True), min_size=1, max_size=4))
def test_tags_in_several_rows_or_columns_are_those_of_one_list(rows):
    rows = [["a b", "c", "d"], *rows]
    expected, texts = list(map(tuple, rows)), [f"text {row}" for row in range(len(rows))]
    long = pd.DataFrame({"id": range(len(rows)), "text": texts, "tag": rows}).explode("tag")
    assert read(long, tag_separator="|").labels == expected
    for names in (["Labels"] * 3, ["Labels", "Labels.1", "Labels.2"], ["tag1", "Tag 2", "tag_3"]):
        assert read(pd.DataFrame(rows, columns=names).assign(text=texts)).labels == expected
    wide = pd.DataFrame(rows, columns=list("xyz")).assign(text=texts)
    assert read(wide, target="x,y,z").labels == expected


def test_a_row_for_each_tag_needs_an_id():
    table = pd.DataFrame(
        {"text": [f"text {row // 2}" for row in range(60)], "tag": ["a", "b"] * 30}
    )
    with pytest.raises(DataError, match="--id 'text'"):
        read(table)
    assert read(table, id="text").labels == [("a", "b")] * 30
    assert len(read(table.assign(id=range(60)))) == 60


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        ("Bread &amp; Cakes, Music", ("Bread &amp; Cakes", "Music")),
        ("Bread &#38; Cakes;Music", ("Bread &#38; Cakes", "Music")),
        ("R&D;Music", ("R&D", "Music")),
        (r"Bread\, Cakes, Music", ("Bread, Cakes", "Music")),
        ("Bread &amp; Cakes", ("Bread &amp; Cakes",)),
    ],
)
def test_an_escape_is_no_separator(cell, tags):
    assert read(pd.DataFrame({"text": TEXTS, "tags": cell})).labels[0] == tags


def test_a_comma_in_most_fasttext_labels_is_refused(tmp_path):
    (path := tmp_path / "train.txt").write_text("__label__space,comet rocket\n")
    with pytest.raises(DataError, match=r"line 1.*'space,comet'"):
        read(path)


def sheet_file(path, rows, merged=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path)
    return path


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    rows = [[], [None, "Our tickets"], [None, "text", "tags"]]
    rows += [[None, text, tag] for text, tag in zip(TEXTS, ["a", None, None], strict=True)]
    path = sheet_file(tmp_path / "merged.xlsx", rows, ["B2:C2", "C4:C5"])
    assert read(path).labels == [("a",), ("a",), ()]


@pytest.mark.parametrize(("cell", "problem"), [("#N/A", "#N/A"), ("=A1", "never computed")])
def test_a_cell_with_no_value_is_named_if_its_column_is_read(cell, problem, tmp_path):
    rows = [["text", "tags", "other"], ["one", "a", "b"], ["two", "a", cell]]
    path = sheet_file(tmp_path / "faults.xlsx", rows)
    assert read(path).labels == [("a",), ("a",)]
    with pytest.raises(DataError, match=f"cell C3 in column other.*{problem}"):
        read(path, target="other")


def test_a_sheets_error_is_no_label_in_other_formats_either():
    with pytest.raises(DataError, match=r"row 1.*#REF!"):
        read(pd.DataFrame({"text": TEXTS, "label": ["a", "#REF!", "b"]}), multi_label=False)


def test_a_files_own_names_replace_its_numbers(tmp_path):
    features = {"label": {"names": ["x", "y"]}, "tags": {"feature": {"names": ["p", "q", "r"]}}}
    table = pa.table({"text": TEXTS, "label": [1, 0, -1], "tags": [[2, 0], [1], []]})
    table = table.replace_schema_metadata({"tool": json.dumps({"info": {"features": features}})})
    pq.write_table(table, path := tmp_path / "named.parquet")
    assert read(path).labels == [("r", "p"), ("q",), ()]
    schema = read(path, multi_label=False).schema
    assert read(table, multi_label=False, trained=schema).labels == [("y",), ("x",), ()]
    on_numbers = Schema(("text",), "label")
    assert read(path, multi_label=False, trained=on_numbers).labels == [("1",), ("0",), ()]


@pytest.mark.parametrize("store_schema", [False, True])
def test_a_repeated_value_counts_each_time(store_schema, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 2**20)
    texts = pa.DictionaryArray.from_arrays(np.zeros(1000, np.int32), ["word " * 2000])
    table, path = pa.table({"text": texts, "tags": ["a"] * 1000}), tmp_path / "small.parquet"
    pq.write_table(table, path, store_schema=store_schema)
    with pytest.raises(DataError, match="unpacks to more than 1 MiB"):
        read(path)


def test_features_stand_in_for_the_text_of_a_labelled_row_only():
    table = pd.DataFrame({"text": ["a hat", "", ""], "price": [5, 6, 11], "tags": ["a", "b", ""]})
    assert read(table, features=("price",)).labels == [("a",), ("b",)]


def test_a_files_own_names_may_be_numbers():
    features = {"label": {"names": ["1", "2"]}}
    table = pa.table({"text": TEXTS, "label": [1, 0, 0]})
    table = table.replace_schema_metadata({"tool": json.dumps({"info": {"features": features}})})
    found, listed = read(table, multi_label=False), pd.DataFrame({"label": [1, 2]})
    assert found.labels == [("2",), ("1",), ("1",)]
    assert read(table, multi_label=False, trained=found.schema).labels == found.labels
    assert read(table, multi_label=False, labels=listed).labels == found.labels


@pytest.mark.parametrize(
    ("joy", "anger"),
    [
        ([0.1, 0.7, 0.3], [0.2, 0.9, 0.4]),
        ([3, 2, 4], [3, 2, 2]),
        (["Checked", "Unchecked", "Unchecked"], ["Checked", "Checked", "Unchecked"]),
    ],
)
def test_a_value_for_each_label_is_no_name(joy, anger):
    with pytest.raises(DataError, match="in column joy should be 0 or 1"):
        read(pd.DataFrame({"text": TEXTS, "joy": joy, "anger": anger}), target="joy,anger")


def test_columns_of_names_may_be_padded_with_nulls():
    table = pd.DataFrame({"text": TEXTS, "tag1": list("abc"), "tag2": ["b", "NULL", "NA"]})
    assert read(table).labels == [("a", "b"), ("b",), ("c",)]


def test_a_column_of_objects_that_is_not_read_stops_nothing():
    table = pd.DataFrame({"text": TEXTS, "tags": TAGS, "one": object(), "many": [[object()]] * 3})
    assert read(table).labels == TAGS


def test_numbers_padded_with_zeros_are_codes():
    table = pd.DataFrame({"text": "a text", "industry": [f"{row**2:04}" for row in range(60)]})
    assert len(read(table, multi_label=False, target="industry")) == 60


def test_a_comma_in_a_last_fasttext_label_is_not_most(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PART_ROWS", 2)
    (path := tmp_path / "train.txt").write_text("__label__a one\n" * 2 + "__label__b,c two\n")
    assert read(path).labels[-1] == ("b,c",)
