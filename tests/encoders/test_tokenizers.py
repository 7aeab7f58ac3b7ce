import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from rec_tag.encoders.tokenizers import WordPieceTokenizer, read_tokenizer
from rec_tag.testing.tiny_bert import write_tiny_bert

VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "bake", "##r", "##s", "!", "面"]


def words(tokenizer, text):
    return [word.decode() for word in tokenizer.words(tf.constant([text])).to_list()[0]]


@pytest.fixture(scope="module")
def tokenizer():
    return WordPieceTokenizer(VOCABULARY, lower_case=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Crème  BRÛLÉE!", ["creme", "brulee", "!"]),
        ("it's $5—ok", ["it", "'", "s", "$", "5", "—", "ok"]),
        ("面包abc", ["面", "包", "abc"]),
        ("a\u00a0b\u2028c\nd", ["a", "b", "c", "d"]),
        ("soft\u00adhyphen\x00", ["softhyphen"]),
        ("Straße", ["straße"]),
        ("", []),
    ],
)
def test_words(tokenizer, text, expected):
    assert words(tokenizer, text) == expected


def test_pieces_are_longest_first_and_a_word_is_unknown_as_a_whole(tokenizer):
    ids = tokenizer(tf.constant(["Bakers!", "", "baked 面包"]))
    assert ids.dtype == tf.int32
    assert ids.to_list() == [[4, 5, 6, 7], [], [1, 8, 1]]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("{}", "cafe"),
        ('{"do_lower_case": false}', "Café"),
        ('{"do_lower_case": true, "strip_accents": false}', "café"),
        ('{"do_lower_case": false, "strip_accents": true}', "Cafe"),
    ],
)
def test_the_models_casing_is_honoured(tmp_path, config, expected):
    (write_tiny_bert(tmp_path) / "tokenizer_config.json").write_text(config)
    assert words(read_tokenizer(tmp_path), "Café") == [expected]


def test_only_line_ends_divide_a_vocabulary(tmp_path):
    tokens = [*VOCABULARY, "\u2028", "last"]
    (tmp_path / "vocab.txt").write_bytes("\r\n".join(tokens).encode())
    assert read_tokenizer(tmp_path).vocabulary == tokens


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.lists(st.binary() | st.text().map(str.encode), max_size=12))
def test_any_bytes_give_a_row_of_valid_ids(tokenizer, texts):
    rows = tokenizer(tf.constant(texts, tf.string)).to_list()
    assert len(rows) == len(texts)
    assert all(0 < number < len(VOCABULARY) for row in rows for number in row)
