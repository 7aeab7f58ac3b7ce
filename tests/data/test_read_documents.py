import dataclasses
import gzip
import json

import pandas as pd
import py7zr
import pytest

from rec_tag.data.documents.documents import Schema
from rec_tag.data.documents.reader import read_documents, stream_documents
from rec_tag.data.io import limits
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError

TRAINED = Schema(("title", "content"), "tags", "id", " ")
POSTS = """\ufeff<?xml version="1.0" encoding="utf-8"?>
<posts>
  <row Id="1" PostTypeId="1" Title="Dense bread" Body="&lt;p&gt;Why?&lt;/p&gt;" Tags="{}" />
  <row Id="2" PostTypeId="2" Body="An answer" />
  <row Id="3" PostTypeId="1" Title="Rust" Body="a&#xA;b" Tags="{}" />
</posts>"""
OLD_POSTS = POSTS.format("&lt;bread&gt;&lt;yeast&gt;", "&lt;cast-iron&gt;")
NEW_POSTS = POSTS.format("|bread|yeast|", "|cast-iron|")


def read(source, trained=None, multi_label=True, **options):
    return read_documents(source, ReadOptions(**options), multi_label=multi_label, trained=trained)


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".7z"):
            with py7zr.SevenZipFile(path, "w", filters=[{"id": py7zr.FILTER_BZIP2}]) as archive:
                for member, text in content.items():
                    archive.writestr(text, member)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def test_usual_columns_are_found_in_any_case(write):
    documents = read(write("a.csv", 'Tags,Body,ID,Title,Score\na|b,Why?,007,"Two\nlines",3\n'))
    assert documents.schema == Schema(
        ("Title", "Body"), "Tags", "ID", "|", untagged="keep", named_labels=True
    )
    assert documents.ids.tolist() == ["007"]
    assert documents.joined() == ["Two lines\nWhy?"]
    metadata = json.loads(json.dumps(dataclasses.asdict(documents.schema)))
    assert Schema.from_metadata(metadata) == documents.schema


def test_other_columns_must_be_named():
    frame = pd.DataFrame({"Question": ["Why?"], "topic": ["a"]})
    with pytest.raises(DataError, match=r"'Question', 'topic'.*--text"):
        read(frame)
    with pytest.raises(DataError, match=r"'Question', 'topic'.*--target"):
        read(frame, text=("question",))
    with pytest.raises(DataError, match=r"no column 'key'.*--id"):
        read(frame, text=("question",), target="topic", id="key")
    with pytest.raises(OptionError, match="used twice"):
        read(frame, text=("question", "topic"), target="topic")
    trained = read(frame, text=("question",), target="topic").schema
    assert read(frame, trained).labels == [("a",)]


def test_incomplete_rows_are_dropped_in_training_and_kept_in_scoring(write, caplog):
    caplog.set_level("INFO", "rec_tag")
    path = write("a.csv", "title,content,tags\n ,,a\nNo tags,,\n,,\n,Only a body,b\n")
    training, scoring = read(path, untagged="skip"), read(path, TRAINED)
    assert (training.ids.tolist(), training.labels) == ([3], [("b",)])
    assert "2 of 3 rows" in caplog.text
    assert "1 with no text, 1 with no tag" in caplog.text
    assert (scoring.ids.tolist(), scoring.labels) == ([0, 1, 3], [("a",), (), ("b",)])


def test_nothing_to_learn_from_is_an_error(write):
    with pytest.raises(DataError, match="no row with both"):
        read(write("a.csv", "text,tags\n"))
    with pytest.raises(DataError, match="reads as plain texts"):
        read(write("a.txt", "Just a line\n"))


def test_too_many_labels_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CLASSES", 2)
    with pytest.raises(DataError, match=r"3 different classes.*limit is 2"):
        read(pd.DataFrame({"text": "a", "label": [1, 2, 3]}), multi_label=False)


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        ({"Content": "b", "Title": "t", "text": "other"}, {}, ["t", "b"]),
        ({"title": "t", "body": "b"}, {"text": ("title", "body")}, ["t", "b"]),
        ({"title": "t"}, {"text": ("title",)}, ["t", ""]),
        ({"body": "b\nc"}, {"text": ("body",)}, ["", "b\nc"]),
        ({"text": "t\r\nb\nc"}, {}, ["t", "b\nc"]),
        ({"x": "t"}, {"text": ("x",)}, ["t", ""]),
        ({"x": "t", "y": "b", "z": "c"}, {"text": ("x", "y", "z")}, ["t", "b\nc"]),
        ("t\nb", {}, ["t", "b"]),
        (["some", "tokens"], {}, ["some tokens", ""]),
        (None, {}, ["", ""]),
    ],
)
def test_data_to_score_is_fitted_to_the_trained_columns(source, options, expected):
    documents = read([source], TRAINED, **options)
    assert list(documents.texts) == ["title", "content"]
    assert documents.texts.to_numpy().tolist() == [expected]
    assert documents.labels is None


def test_a_model_of_one_column_gets_title_and_body_together_if_they_are_named():
    documents = read([{"title": "t", "body": "b"}], Schema(("text",)), text=("title", "body"))
    assert documents.joined() == ["t\nb"]


@pytest.mark.parametrize(
    ("learned", "given", "missing"),
    [
        ("title content", "title description", "content"),
        ("title content", "body", "title"),
        ("title body", "title abstract", "body"),
        ("text", "title description", "text"),
        ("text", "title body", "text"),
        ("review", "title", "review"),
        ("review", "text description", "review"),
        ("title content", "title body", "content"),
        ("text", "id content", "text"),
    ],
)
def test_a_missing_text_column_is_an_error(learned, given, missing):
    with pytest.raises(DataError, match=f"no column '{missing}'.*--text"):
        read([dict.fromkeys(given.split(), "words")], Schema(tuple(learned.split())))


def test_plain_text_has_a_row_for_each_line(write):
    documents = read(write("a.txt", 'text, then more\n\n"Third\u2028line\r\n'), TRAINED)
    assert documents.texts["title"].tolist() == ["text, then more", "", '"Third\u2028line']


def test_a_table_may_be_named_txt(write):
    path = write("a.txt", "title\ttags\r\nCrème\ta\r\n".encode("utf-16"))
    assert read(path, encoding="utf-16").joined() == ["Crème"]


@pytest.mark.parametrize("name", ["a.txt", "cooking.train", "a.txt.gz"])
def test_fasttext(write, name):
    content = b"__label__a __label__c# Why, oh why?\n\nAt the end __label__b\nNo label\n"
    path = write(name, gzip.compress(content) if name.endswith("gz") else content)
    documents = read(path, Schema(("text",)))
    assert documents.joined() == ["Why, oh why?", "At the end", "No label"]
    assert documents.labels == [("a", "c#"), ("b",), ()]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Posts.xml", OLD_POSTS),
        ("Posts.xml", NEW_POSTS),
        ("site.7z", {"Badges.xml": "<badges/>", "Posts.xml": OLD_POSTS}),
    ],
    ids=["angles", "bars", "7z"],
)
def test_stack_exchange_dumps_give_their_questions(write, name, content):
    path = write(name, content)
    documents = read(path)
    assert documents.ids.tolist() == ["1", "3"]
    assert documents.joined() == ["Dense bread\n<p>Why?</p>", "Rust\na\nb"]
    assert documents.labels == [("bread", "yeast"), ("cast-iron",)]
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("Posts.xml", '<!DOCTYPE p [<!ENTITY a "b">]><posts>&a;</posts>', "DOCTYPE"),
        ("Posts.xml", NEW_POSTS[:-20], "line 5 is not valid XML"),
        ("Users.xml", "<users></users>", "not a Stack Exchange Posts.xml"),
        ("site.7z", {"Users.xml": "<users/>"}, "should hold one Posts.xml"),
        ("site.7z", {"Posts.xml": "<posts>\n<<\n" + "<row/>\n" * 50_000}, "line 2 is not valid"),
    ],
    ids=["entities", "cut", "other file", "other archive", "early fault"],
)
def test_a_bad_dump_is_refused(write, name, content, message):
    with pytest.raises(DataError, match=message):
        read(write(name, content))


def test_a_damaged_or_huge_7z_is_refused(write, monkeypatch):
    path = write("site.7z", {"Posts.xml": NEW_POSTS})
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 100)
    monkeypatch.setattr(limits, "MAX_PACKING_RATIO", 0)
    with pytest.raises(DataError, match="unpacks to more than"):
        read(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(DataError, match="damaged"):
        read(path)


def test_a_folder_has_a_subfolder_for_each_class(write, tmp_path):
    files = {
        "sport/1.txt": "Goal\n\nagain\n",
        "art/2": "Paint",
        "art/.DS_Store": "\0",
        "README": "x",
    }
    for name, text in files.items():
        write(f"news/{name}", text)
    documents = read(tmp_path / "news", multi_label=False)
    assert documents.ids.tolist() == ["art/2", "sport/1.txt"]
    assert documents.joined() == ["Paint", "Goal\n\nagain"]
    assert documents.labels == [("art",), ("sport",)]
    assert read(tmp_path / "news" / "sport", documents.schema).labels is None
    with pytest.raises(DataError, match="holds news/art"):
        read(tmp_path, multi_label=False)


def test_streaming_yields_rows_before_it_has_read_the_rest(write, monkeypatch):
    monkeypatch.setattr(limits, "PART_ROWS", 20)
    path = write("a.txt", "".join(f"{' ' * 1500}line {row}\n" for row in range(50)) + "\0")
    parts = stream_documents(path, ReadOptions(), Schema(("text",)))
    first = next(parts).concat(next(parts))
    assert first.ids.tolist() == list(range(40))
    assert first.joined()[-1].strip() == "line 39"
    with pytest.raises(DataError, match="line 51"):
        next(parts)


def test_take_and_concat_keep_rows_together():
    documents = read(pd.DataFrame({"id": [7, 8, 9], "text": list("abc"), "tags": list("xyz")}))
    mixed = documents.take([2, 0]).concat(documents.take([False, True, False]))
    assert mixed.ids.tolist() == [9, 7, 8]
    assert (mixed.joined(), mixed.labels) == (list("cab"), [("z",), ("x",), ("y",)])
    assert documents.take(slice(1, None)).joined() == ["b", "c"]
    assert len(documents.take([])) == 0


@pytest.mark.parametrize("name", ["Posts.xml", "site.7z"])
def test_a_dump_may_be_utf_16_and_refer_to_characters_that_xml_forbids(write, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100)
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 0)
    posts = NEW_POSTS[1:].replace("utf-8", "utf-16").replace("Rust", "R&#x0E;u&#0;s\x1b&#x74;")
    content = posts.encode("utf-16")
    members = {"PostHistory.xml": " " * 10**6, "Posts.xml": content}
    documents = read(write(name, members if name == "site.7z" else content))
    assert documents.joined()[1] == "R u s t\na\nb"


def test_commas_between_fasttext_labels(write):
    lines = [
        "__label__a, __label__b Hi, you",
        "__label__a,__label__b Hi, you",
        "__label__a __label__b , Hi, you",
    ]
    documents = read(write("a.txt", "\n".join(lines)))
    assert (documents.labels, documents.joined()) == ([("a", "b")] * 3, ["Hi, you"] * 3)


def test_a_dump_suits_a_model_with_other_column_names(write):
    assert read(write("Posts.xml", NEW_POSTS), TRAINED).joined()[1] == "Rust\na\nb"


@pytest.mark.parametrize("first", ["title,text", "Text\tis here"])
def test_a_line_with_no_row_below_it_is_no_header(write, first):
    assert read(write("a.txt", f"{first}\nMore prose\n"), Schema(("text",))).joined() == [
        first,
        "More prose",
    ]


def test_familiar_words_far_down_a_table_are_no_header(write):
    rows = [f"This is text {row},kind {row % 2}" for row in range(30)]
    rows[6] = "title,class"
    assert len(read(write("a.csv", "\n".join(["sentence,kind", *rows])), multi_label=False)) == 30


def test_two_columns_need_no_option(write):
    tags = [(f"t{one}", f"t{other}") for one in range(8) for other in range(one)]
    frame = pd.DataFrame(
        {"question": [f"Why is {row} so?" for row in tags], "topics": map("|".join, tags)}
    )
    assert read(frame.assign(**{"Unnamed: 0": range(28)})).labels == tags
    assert read(write("a.txt", frame.to_csv(sep="\t", index=False))).labels == tags
