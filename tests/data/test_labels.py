import numpy as np
import pandas as pd
import pytest

from rec_tag.data.documents.labels import fold_label
from rec_tag.data.documents.reader import read_documents
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError


def read(cells, trained=None, multi_label=True, **options):
    frame = pd.DataFrame({"text": "words", "tags": pd.Series(cells, dtype=object)})
    return read_documents(frame, ReadOptions(**options), multi_label=multi_label, trained=trained)


@pytest.mark.parametrize(
    "cells",
    [
        [["c#", ".net"], np.array(["c++"]), ("r", "c#")],
        ["['c#', '.net']", '["c++"]', "['r' 'c#']"],
        ["[c#, .net]", "[c++]", "[r,c#]"],
        ["<c#><.net>", "<c++>", "<r><c#>"],
        ["|c#|.net|", "|c++|", "r | c#"],
        ["c#; .net", "c++;", "r；c#"],
        ["c#, .net", "c++", "r，c#"],
        ["c#、.net", "c++", "r、c#、r"],
        ["c#\n.net", "c++", "r\r\nc#"],
        ["c#  .net", " c++", "r\u3000c#"],
    ],
)
def test_every_way_to_write_tags_gives_the_same_tags(cells):
    assert read(cells).labels == [("c#", ".net"), ("c++",), ("r", "c#")]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["Korea, South|colonies (states)", "war, civil"], ("Korea, South", "colonies (states)")),
        (["colonies (states)", "reading habits"], ("colonies (states)",)),
        (["machine learning, r", "deep learning"], ("machine learning", "r")),
        ([str(["it's", 'a "b"', "c, d", "é\\"])], ("it's", 'a "b"', "c, d", "é\\")),
        (['["\\u9762\\u5305"]'], ("面包",)),
        (["[1, 2]", "[3 4]"], ("1", "2")),
        (["<script>", "=1+1"], ("<script>",)),
        (["NA null nan 1e3"], ("NA", "null", "nan", "1e3")),
    ],
)
def test_tags_keep_what_belongs_to_them(cells, first):
    assert read(cells).labels[0] == first


def test_a_stray_comma_does_not_change_the_separator():
    documents = read(["a, b"] + [f"{first} {second}" for first in "abcde" for second in "vwxyz"])
    assert documents.schema.tag_separator == " "
    assert documents.labels[:2] == [("a", "b"), ("a", "v")]


def test_one_phrase_in_each_row_needs_the_option():
    cells = ["machine learning", "deep learning", "computer vision", "databases"] * 5
    with pytest.raises(DataError, match=r"'machine learning'.*--tag-separator"):
        read(cells)
    assert read(cells, tag_separator="|").labels[0] == ("machine learning",)
    assert read(cells, tag_separator="space").labels[0] == ("machine", "learning")
    assert read(["a b/c"], tag_separator="/").labels == [("a b", "c")]


def test_data_to_score_is_never_split_inside_a_trained_tag():
    trained = read(["Korea, South|war"]).schema
    assert read(["Korea, South", "war"], trained).labels == [("Korea, South",), ("war",)]


@pytest.mark.parametrize("trained", ["a b-c", "a|b-c", ["a", "b-c"]])
@pytest.mark.parametrize("cell", ["a b-c", "a|b-c", "a, b-c", "['a', 'b-c']"])
def test_data_to_score_may_have_another_separator(trained, cell):
    assert read([cell, None], read([trained]).schema).labels == [("a", "b-c"), ()]


def test_spellings_merge_into_the_most_frequent(caplog):
    caplog.set_level("INFO", "rec_tag")
    documents = read(["python |r", "Python", "Python|PYTHON", "Ｐython"])
    assert documents.labels == [("Python", "r"), ("Python",), ("Python",), ("Python",)]
    assert "'python' into 'Python'" in caplog.text
    assert "4 rows" in caplog.text
    assert "2 tags in tags, 1.2 tags per row, split by '|'" in caplog.text


def test_folding_joins_spellings_and_nothing_else():
    assert fold_label("Cafe\u0301  noir ") == fold_label("café\xa0noir")
    assert fold_label("1.0") == fold_label("1")
    assert len({fold_label(tag) for tag in ["c", "c#", "c++", ".net", "net", "007", "7"]}) == 7


def test_a_class_is_never_split():
    labels = read(["Arts, crafts", 1.0, ["sport"]], multi_label=False).labels
    assert labels == [("Arts, crafts",), ("1",), ("sport",)]
    with pytest.raises(DataError, match="row 1 has 2 labels"):
        read([["a"], ["a", "b"]], multi_label=False)
