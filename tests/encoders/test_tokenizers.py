import json

import pytest
import tensorflow as tf
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from rec_tag.encoders import hub
from rec_tag.encoders.tokenizers import WordPieceTokenizer, read_tokenizer
from rec_tag.errors import OptionError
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
    assert words(read_tokenizer(tmp_path).subwords, "Café") == [expected]


def test_ideographs_stay_together_if_the_model_says_so(tmp_path):
    (write_tiny_bert(tmp_path) / "tokenizer_config.json").write_text(
        '{"tokenize_chinese_chars": false}'
    )
    assert words(read_tokenizer(tmp_path).subwords, "面包!") == ["面包", "!"]


PIECES = [*"aasS1!'.é面Σ🍞 \t\n\u00a0", "  ", "'re", "the", "<mask>", "</s>", "[SEP]", "あ" * 40]


def write_trained(folder, kind):
    """A small tokenizer of that architecture, as the tokenizers library trains and saves it."""
    corpus = ["the aaaa aa a's 're the ... 111 面 the  \n\n sss", "asa Sas!! éé"] * 5
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    if kind == "roberta":
        trained = tokenizers.ByteLevelBPETokenizer()
        trained.train_from_iterator(corpus, 300, special_tokens=specials, show_progress=False)
    else:
        trained = tokenizers.SentencePieceUnigramTokenizer()
        trained.train_from_iterator(corpus, 60, False, specials, unk_token="<unk>")
        trained.normalizer = None
    trained.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps({"model_type": kind}))
    return folder


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta"])
def test_ids_are_those_of_transformers(tmp_path, kind):
    folder = (
        write_tiny_bert(tmp_path, ["あ", "##あ"])
        if kind == "bert"
        else write_trained(tmp_path, kind)
    )
    original, ours = hub.read_original_tokenizer(folder), read_tokenizer(folder)
    traced = tf.function(ours.__call__, input_signature=[tf.TensorSpec([None], tf.string)])
    assert traced([]).to_list() == []

    @settings(derandomize=True, deadline=None, max_examples=60)
    @given(st.lists(st.lists(st.sampled_from(PIECES), max_size=20).map("".join), min_size=1))
    def check(texts):
        assert traced(texts).to_list() == original(texts, add_special_tokens=False)["input_ids"]

    check()


def test_a_tokenizer_that_cant_be_exported_is_refused_by_name(tmp_path):
    config = write_tiny_bert(tmp_path) / "tokenizer_config.json"
    config.write_text('{"tokenizer_class": "BertJapaneseTokenizer"}')
    with pytest.raises(OptionError, match=r"BertJapaneseTokenizer .* can't be exported exactly"):
        read_tokenizer(tmp_path)
    config.unlink()
    with_new_word = hub.read_original_tokenizer(tmp_path)
    with_new_word.add_tokens(["sourdough"])
    with_new_word.save_pretrained(tmp_path)
    with pytest.raises(OptionError, match="added token 'sourdough'"):
        read_tokenizer(tmp_path)


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.lists(st.binary() | st.text().map(str.encode), max_size=12))
def test_any_bytes_give_a_row_of_valid_ids(tokenizer, texts):
    rows = tokenizer(tf.constant(texts, tf.string)).to_list()
    assert len(rows) == len(texts)
    assert all(0 < number < len(VOCABULARY) for row in rows for number in row)
