import pytest
import tensorflow as tf

from rec_tag.text import BagOfTerms, Terms, clean, vocabulary


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("Write to Jo.O'Neil+x@mail.example.org.", "Write to @."),
        ("<p>jo&#64;example.org</p>", "@"),
        ("请写信给jo@example.org谢谢", "请写信给@谢谢"),
        ("call 5550123 or +1 (415) 555-0123", "call 0 or +0"),
        ("ref AB12345678x, ０１２３４５６", "ref AB0x, 0"),
        ("card 4111-1111-1111-1111", "card 0"),
        ("the war of 1939-1945", "the war of 1939, 1945"),
        ("@jo paid 1,250,000 for 123456 at 3.50", "@jo paid 1,250,000 for 123456 at 3.50"),
    ],
)
def test_addresses_and_long_numbers_are_masked(raw, cleaned):
    assert clean(tf.constant([raw]), titled=False).numpy()[0].decode() == cleaned


def test_titles_are_masked_too():
    assert clean(tf.constant(["5550123\njo@example.org"]), titled=True).numpy()[0] == b"0\n@"


TEXTS = ["shared lone lone", "shared twice", "Shared  TWICE", *["popular"] * 5]
WORDS = ["shared", "lone", "twice", "popular"]


@pytest.mark.parametrize(("keep_single", "known"), [(False, [1, 0, 0, 1]), (True, [1, 1, 1, 1])])
def test_a_term_needs_two_different_texts_or_five_rows(keep_single, known):
    bag, _ = BagOfTerms.fit(TEXTS, Terms(weighting="binary", keep_single=keep_single))
    assert bag.matrix(WORDS).sum(1).tolist() == known
    words = vocabulary.whole_words(TEXTS, 8, 4, keep_single)
    assert (words(tf.constant(WORDS)).values != words.unknown_id).numpy().tolist() == known


def test_a_file_of_word_vectors_does_not_show_which_single_words_occurred(tmp_path, monkeypatch):
    monkeypatch.setattr("rec_tag.text.word_vectors.SPARE_WORDS", 1)
    (tmp_path / "vectors.txt").write_text("twice 1 2\nlone 3 1\nshared 0 5\n")
    words = vocabulary.whole_words(TEXTS, 8, tmp_path / "vectors.txt")
    shared, lone, twice, _ = words(tf.constant(WORDS)).values.numpy()
    assert lone == words.unknown_id
    assert shared < words.trained_rows <= twice
