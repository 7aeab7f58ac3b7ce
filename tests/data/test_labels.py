import json
from itertools import permutations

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
        ["[c# .net]", "[c++]", "[r c#]"],
        ["[c#; .net]", "[c++]", "[r;c#]"],
        ["[c#|.net]", "[c++]", "[r|c#]"],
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
        (["[men's; shoes]", "[hats]"], ("men's", "shoes")),
        (["<script>", "=1+1"], ("<script>",)),
        (["NA null nan 1e3", "1e3 nan null NA"], ("NA", "null", "nan", "1e3")),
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


@pytest.mark.parametrize(
    "cells",
    [
        ["card not working", "lost or stolen card", "top up failed", "pending cash withdrawal"],
        ["Finnish language", "x-ray imaging", "church history", "early childhood education"],
    ],
)
def test_phrases_that_are_long_or_never_repeated_need_the_option_too(cells):
    with pytest.raises(DataError, match="could be one tag or several"):
        read(cells)


def test_lists_without_commas_are_split_as_plain_cells_are():
    cells = ["[machine learning]", "[deep learning]", "[databases]", "[]", "NULL"] * 5
    with pytest.raises(DataError, match=r"'machine learning'.*--tag-separator"):
        read(cells)
    whole = [("machine learning",), ("deep learning",), ("databases",), (), ()]
    assert read(cells, tag_separator="|").labels[:5] == whole
    assert read(cells, tag_separator="space").labels[0] == ("machine", "learning")
    with_comma = read([*cells, "[databases, r]"])
    assert with_comma.labels[:5] == whole
    assert read(cells, with_comma.schema).labels[:5] == whole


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


TAGGED = [("bread", "c#"), ("cast iron",), ("c#", "cast iron"), ()]
NAMES = ["bread", "c#", "cast iron"]
FLAGS = [[int(name in row) for name in NAMES] for row in TAGGED]


@pytest.mark.parametrize("printed", [lambda cell: cell, json.dumps, repr])
@pytest.mark.parametrize(
    "export",
    [
        lambda tags: {"choices": list(tags)},
        lambda tags: {name: float(name in tags) for name in NAMES},
        lambda tags: [{"uri": tag, "label": "A name"} for tag in tags],
        lambda tags: [{"id": 7, "name": tag} for tag in tags],
    ],
    ids=["Label Studio", "spaCy", "Annif", "named"],
)
def test_labels_as_tools_export_them(export, printed):
    assert read([printed(export(tags)) for tags in TAGGED]).labels == TAGGED


@pytest.mark.parametrize(
    "cells",
    [
        ['{"choices": ["bread", "c#"]}', "cast iron", '{"choices": ["c#", "cast iron"]}', ""],
        ["{bread,c#}", '{"cast iron"}', '{c#,NULL,"cast iron"}', "{}"],
        ["ARRAY['bread', 'c#']", "ARRAY['cast iron']", "['c#', 'cast iron']", r"\N"],
        ["<bread><c#>", "<cast iron>", "<c#><cast iron>", "NULL"],
        ["[bread, c#]", "[cast iron]", "[c#, cast iron]", "nan"],
    ],
)
def test_a_bare_label_or_a_null_changes_only_its_own_row(cells):
    assert read(cells).labels == TAGGED


@pytest.mark.parametrize(
    "cell",
    [
        {"bread": 0.7},
        {"choices": "bread", "rating": 3},
        [[0, 5, "PERSON"]],
        '[[0, 5, "PERSON"]]',
        [{"start": 0, "end": 5, "label": "PERSON"}],
        '{"choices": ["bread", "c',
        '["bread", "c',
        [0.1, 0.9],
        "[0.1, 0.9]",
    ],
)
@pytest.mark.parametrize("multi_label", [True, False])
def test_a_shape_that_is_not_known_is_shown(cell, multi_label):
    with pytest.raises(DataError, match=r"row 1, column tags: .*(bread|PERSON|0\.9).* is nested"):
        read([["a"], cell], multi_label=multi_label)


@pytest.mark.parametrize(
    "form",
    [
        list,
        str,
        lambda row: str(np.array(row, float)),
        lambda row: str([bool(flag) for flag in row]),
        lambda row: " ".join(map(str, row)),
        lambda row: ",".join(map(str, row)),
    ],
)
def test_multi_hot_lists_are_tags_by_position(form):
    cells = list(map(form, FLAGS))
    assert read(cells).labels == [("0", "1"), ("2",), ("1", "2"), ()]
    named = read(cells, labels=pd.DataFrame({"label": NAMES}))
    assert named.labels == TAGGED
    assert read(cells[:1], named.schema).labels == TAGGED[:1]


def test_multi_hot_lists_are_checked():
    with pytest.raises(DataError, match=r"row 4: \[0, 1\] .* list of 3 zeros and ones"):
        read([*FLAGS, [0, 1]])
    with pytest.raises(DataError, match="--labels lists 2"):
        read(FLAGS, labels=pd.DataFrame({"label": NAMES[:2]}))
    assert read([[0], [0, 1], [1]]).labels == [("0",), ("0", "1"), ("1",)]
    assert read(["[0, 1]", "[1, 0]"], multi_label=False).labels == [("1",), ("0",)]
    assert read(["[0, 10]", "[spam]"], multi_label=False).labels == [("[0, 10]",), ("[spam]",)]


def test_one_column_for_each_tag():
    def labels(frame, trained=None, **options):
        return read_documents(frame, ReadOptions(**options), multi_label=True, trained=trained)

    frame = pd.DataFrame(FLAGS, columns=NAMES).assign(comment="words")
    documents = labels(frame, target="Bread, c#,cast iron")
    assert documents.labels == labels(frame, documents.schema).labels == TAGGED
    assert labels(frame, text=("comment",), target="c#").labels == [("c#",), (), ("c#",), ()]
    with pytest.raises(DataError, match="row 0: '-1' in column bread"):
        labels(frame.assign(bread=-1), documents.schema)
    with pytest.raises(DataError, match="no column 'rye'"):
        labels(frame, target="bread,rye")


def test_rejected_labels_are_left_out_and_counted(caplog):
    caplog.set_level("INFO", "rec_tag")
    rows = [
        {"text": "t", "label": answer, "answer": answer}
        for answer in ("reject", "accept", "ignore")
    ]
    assert read_documents(rows, ReadOptions(), multi_label=False).labels == [("accept",)]
    assert "Left out 2 rows" in caplog.text


@pytest.mark.parametrize("mark", "#/+")
def test_a_column_that_looks_unsplit_needs_the_option(mark):
    rows = [("c#", "deep learning"), ("deep learning", "c#"), ("r", "c#"), ("r",), ("c#",)]
    cells = list(map(mark.join, rows))
    with pytest.raises(DataError, match=rf"--tag-separator '\{mark}'"):
        read(cells)
    assert read(cells, tag_separator=mark).labels == rows
    assert read(["c#", "c", "c++", "tcp/ip", "r"]).labels[3] == ("tcp/ip",)


def test_fragments_stop_the_run():
    with pytest.raises(DataError, match=r"'WrappedArray\(a', which looks like a fragment"):
        read(["WrappedArray(a, b)", "WrappedArray(b)"])


def test_one_hyphen_does_not_make_tags_of_a_phrases_words():
    with pytest.raises(DataError, match="--tag-separator"):
        read(["machine learning", "real-time systems", "open source", "databases"] * 5)


def test_a_row_with_no_tag_counts_unless_it_is_skipped():
    kept, skipped = read(["a", ""]), read(["a", ""], untagged="skip")
    assert (kept.labels, skipped.labels) == ([("a",), ()], [("a",)])
    assert read(["a", ""], kept.schema).is_labelled().tolist() == [True, True]
    assert read(["a", ""], skipped.schema).is_labelled().tolist() == [True, False]
    assert read(["a", ""], multi_label=False).labels == [("a",)]


def test_a_table_of_labels_is_checked(tmp_path):
    (path := tmp_path / "labels.csv").write_text("Name,Label\nBread , b\n,\n,c\n")
    table = read(["b"], labels=path).label_table
    assert table.to_numpy().tolist() == [["b", "Bread", ""], ["c", "", ""]]
    for content, message in {"label\nb\nB\n": "line 3 lists", "tag\nb\n": "no column"}.items():
        path.write_text(content)
        with pytest.raises(DataError, match=message):
            read(["b"], labels=path)


@pytest.mark.parametrize(
    "names", ["c c# f# c++ tcp/ip ci/cd r", "news sport news/sport sport/golf tech tech/news"]
)
def test_marks_inside_tags_do_not_stop_a_column_that_spaces_split(names):
    rows = [row for size in (1, 2, 3) for row in permutations(names.split(), size)]
    assert read(list(map(" ".join, rows))).labels == rows


@pytest.mark.parametrize("mark", ["::", " - ", " > ", "$", " · "])
def test_any_mark_between_tags_stops_the_run(mark):
    rows = [row for size in (1, 2) for row in permutations(["bread", "bikes", "space"], size)]
    with pytest.raises(DataError, match="looks like several tags"):
        read(list(map(mark.join, rows)))
    assert read(list(map(mark.join, rows)), tag_separator=mark).labels == rows


def test_a_path_in_a_hierarchy_is_one_tag():
    cells = ["food > bread", "food > cake", "sport > golf"]
    assert read(cells).labels == [(cell,) for cell in cells]


@pytest.mark.parametrize(
    "printed",
    [
        lambda tags: str(list(np.array(tags))),
        lambda tags: ", ".join(map(repr, tags)),
        lambda tags: f"c({', '.join(map(json.dumps, tags))})",
    ],
    ids=["NumPy 2", "quoted", "R"],
)
def test_quotes_and_types_are_no_part_of_a_tag(printed):
    assert read(list(map(printed, TAGGED))).labels == TAGGED


def test_one_cell_of_choices_shows_that_the_others_are_single_labels():
    cells = ['{"choices": ["a", "b"]}', *["Arts, crafts", "cast iron"] * 30]
    assert read(cells).labels[:3] == [("a", "b"), ("Arts, crafts",), ("cast iron",)]


def test_other_flags_never_become_tags():
    expected = [("0", "1"), ("2",), ("1", "2"), ()]
    assert read(["{t,t,f}", "{f,f,t}", "{f,t,t}", "NULL"]).labels == expected
    assert read(["1 1 0", "0 0 1", "0 1 1", "NULL"]).labels == expected
    for kind in (int, bool):
        assert read([str(list(np.array(row, kind))) for row in FLAGS]).labels == expected
    with pytest.raises(DataError, match="a value for each label"):
        read([[1, -1, -1], [-1, 1, 1]])


def test_a_null_among_columns_of_flags_changes_only_its_own_row():
    frame = pd.DataFrame({"text": "words", "a": ["NULL", "1", "0"], "b": ["1", "0", r"\N"]})
    for target, first in {"a": (), "a,b": ("b",)}.items():
        documents = read_documents(frame, ReadOptions(target=target), multi_label=True)
        assert documents.labels == [first, ("a",), ()]


def test_a_class_may_be_an_sql_array():
    assert read(["{a}", "{b}"], multi_label=False).labels == [("a",), ("b",)]
    with pytest.raises(DataError, match="row 1 has 2 labels"):
        read(["{a}", "{a,b}"], multi_label=False)
