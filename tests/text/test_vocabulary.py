import logging

import numpy as np
import pytest
import tensorflow as tf

from rec_tag.encoders.loading import load_encoder
from rec_tag.errors import DataError
from rec_tag.testing.tiny_bert import write_tiny_bert
from rec_tag.text import vocabulary

TEXTS = ["rye bread 面包", "汤 rye 面包", "bread rye"]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return load_encoder(write_tiny_bert(tmp_path_factory.mktemp("bert"), ["rye", "bread", "oat"]))


def ids(words, text):
    return words(tf.constant([text])).to_list()[0]


def vectors(words, text):
    return words.embedding()(tf.constant([[*ids(words, text), 0]])).numpy()[0]


def test_word_pieces_grow_by_frequent_characters(encoder):
    words = vocabulary.word_pieces(encoder, TEXTS, max_tokens=8)
    noodle, bag, soup = ids(words, "面包汤")
    assert len({noodle, bag, words.unknown_id}) == 3
    assert ids(words, "") == [soup] == [words.unknown_id]
    assert len(ids(words, "rye " * 1000)) == 8


def test_unseen_pieces_keep_their_pretrained_vectors_frozen(encoder):
    words = vocabulary.word_pieces(encoder, TEXTS, max_tokens=8)
    table = encoder.word_table() - encoder.word_table().mean(0)
    rows = [encoder.tokenizer.vocabulary.index(word) for word in ("rye", "oat")]
    found = vectors(words, "rye oat")
    np.testing.assert_allclose(found[:2], table[rows] * 0.3 / table.std(), atol=1e-6)
    assert not found[2].any()
    (trained,) = words.embedding().trainable_weights
    assert len(trained.numpy()) == 6  # Padding, unknown, rye, bread and two characters.


def test_encoder_states_ignore_padding(encoder):
    words = vocabulary.EncoderVocabulary(encoder)
    own = encoder.tokenizer(tf.constant(["rye oat"])).to_tensor()
    expected = encoder.transformer.token_states(own, tf.ones_like(own))[0]
    np.testing.assert_allclose(vectors(words, "rye oat")[:2], expected, atol=1e-5)


def test_random_embeddings_know_the_frequent_words():
    words = vocabulary.whole_words(TEXTS, 8, vectors=5)
    assert ids(words, "RYE oat 汤") == [2, words.unknown_id, words.unknown_id]
    assert vectors(words, "rye").shape == (2, 5)


@pytest.mark.parametrize("header", ["", "4 2\n"])
def test_a_file_of_word_vectors(tmp_path, caplog, header):
    path = tmp_path / "vectors.txt"
    path.write_text(f"{header}Rye 1 -1 \r\n. . . 5 5\nrye 9 9\noat -1 1\n", encoding="utf-8")
    with caplog.at_level(logging.INFO, "rec_tag"):
        words = vocabulary.whole_words(TEXTS, 8, path)
    np.testing.assert_allclose(vectors(words, "rye oat"), [[0.3, -0.3], [-0.3, 0.3], [0, 0]], 1e-6)
    assert ids(words, "bread") != [words.unknown_id]
    assert "16.7% of the distinct words, and 27.3% of all" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"rye 1 2\noat 1\n", "line 2 has too few"),
        (b"rye 1 x\n", "line 1 has something other"),
        (b"2 2\nrye \xff\xfe", "not UTF-8"),
        (b"", "no word vectors"),
    ],
)
def test_a_bad_file_of_word_vectors(tmp_path, content, message):
    (tmp_path / "vectors.txt").write_bytes(content)
    with pytest.raises(DataError, match=message):
        vocabulary.whole_words(TEXTS, 8, tmp_path / "vectors.txt")
