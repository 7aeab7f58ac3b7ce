"""What each architecture is for. The shared suite shows that each learns and exports."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.errors import OptionError
from rec_tag.models.classification.han.sentences import Sentences
from rec_tag.registry import parse_spec
from rec_tag.text.vocabulary import whole_words

pytestmark = pytest.mark.filterwarnings("ignore:You are using a softmax")  # Over one token.

WORDS = pd.DataFrame({"text": ["a b c d e f g h", "h g f e d c b a"], "label": ["x", "y"]})
FLAT_NETS = ["text_lstm", "bilstm", "attention_bilstm", "chollet_cnn", "kim_cnn", "blstm_2dcnn"]


def untrained(spec):
    """Token ids to logits. Biases start at zero, which would hide padding, so they are moved."""
    name, options = parse_spec(spec)
    net = rec_tag.build(name, WORDS, embeddings="random", embedding_size=8, **options)
    rng = np.random.default_rng(0)
    net.set_weights([rng.normal(0, 0.3, weight.shape) for weight in net.weights])
    return lambda *rows: net(tf.ragged.constant(rows, tf.int32).to_tensor()).numpy()


@pytest.mark.parametrize("spec", [*FLAT_NETS, "kim_cnn:widths=2,9", "blstm_2dcnn:units=5,pool=3"])
def test_a_text_of_any_length_scores_the_same_beside_longer_ones(spec):
    logits = untrained(spec)
    texts = [np.random.default_rng(n).integers(1, 9, n).tolist() for n in (1, 2, 6, 27)]
    alone = np.concatenate([logits(text) for text in texts])
    np.testing.assert_allclose(logits(*texts), alone, 1e-4, 1e-4)
    assert len(np.unique(alone[:, 0].round(4))) == len(texts)


@pytest.mark.parametrize("word_layer", ["lstm", "cnn"])
def test_han_sees_sentences_and_no_padding(word_layer):
    logits = untrained(f"han:word_layer={word_layer}")
    texts = [[[2, 3], [4, 5]], [[2], [3, 4, 5]], [[4, 5], [2, 3]], [[2]], [[6] * 7] * 4]
    alone = np.concatenate([logits(text) for text in texts])
    np.testing.assert_allclose(logits(*texts), alone, 1e-4, 1e-4)
    assert len(np.unique(alone[:, 0].round(4))) == len(texts)


def test_sentences_end_at_stops_and_at_the_width():
    vocabulary = whole_words(["a b c d 中 文"] * 2, max_tokens=7, vectors=4, keep_single=True)
    cases = {
        "a b. c!\n\nd": ["a b", "c", "d"],
        'a "b?" c.d': ["a b", "c d"],
        "中文。文": ["中 文 ?", "文"],
        "a b c d. a b c d a": ["a b c", "d", "a b c"],
        "": ["?"],
        " ... ": ["?"],
    }
    ids = {word: int(vocabulary(tf.constant([word]))[0, 0]) for word in "abcd中文?"}
    expected = [
        [[ids[word] for word in part.split()] for part in parts] for parts in cases.values()
    ]
    assert Sentences(vocabulary, 3)(tf.constant(list(cases))).to_list() == expected


def test_kim_cnn_finds_a_phrase_wherever_it_stands():
    early, late, scrambled = untrained("kim_cnn")(
        [1] * 6 + [2, 3, 4] + [1] * 20,
        [1] * 20 + [2, 3, 4] + [1] * 6,
        [1] * 6 + [4, 3, 2] + [1] * 20,
    )
    np.testing.assert_allclose(early, late, 1e-5)
    assert not np.allclose(early, scrambled, 1e-3)


@pytest.mark.parametrize(
    ("spec", "remembers"), [("text_lstm", False), ("bilstm", True), ("attention_bilstm", True)]
)
def test_reading_both_ways_keeps_the_start_of_a_long_text(spec, remembers):
    one, other = untrained(f"{spec}:units=4")([2] + [1] * 120, [3] + [1] * 120)
    assert (abs(one - other).max() > 1e-5) == remembers


def test_chollet_cnn_joins_words_that_are_too_far_apart_for_one_convolution():
    def by_distance(spec):
        texts = ([1] * 100 + [2] + [1] * gap + [3] + [1] * (149 - gap) for gap in (24, 49))
        return untrained(spec)(*texts)

    np.testing.assert_allclose(*by_distance("kim_cnn"), 1e-5)
    assert not np.allclose(*by_distance("chollet_cnn"), 1e-3)


def generated(label_of, words):
    rng = np.random.default_rng(0)
    rows = [rng.permutation(words(rng)).tolist() for _ in range(500)]
    texts = [" ".join([*row, f"w{number}"]) for number, row in enumerate(rows)]
    table = pd.DataFrame({"text": texts, "label": [str(label_of(row)) for row in rows]})
    return table[:400], table[400:]


def test_bow_mlp_learns_that_two_words_cancel_which_no_linear_model_can():
    train, test = generated(
        lambda row: ("good" in row) != ("not" in row),
        lambda rng: [rng.choice(["good", "bad"]), rng.choice(["not", "very"])],
    )
    options = {"ngrams": (1, 1), "verbose": False}
    net = rec_tag.fit("bow_mlp", train, learning_rate=0.03, epochs=4, **options)
    assert net.evaluate(test)["accuracy"] == 1
    assert rec_tag.fit("svm", train, **options).evaluate(test)["accuracy"] < 0.85


def test_an_lstm_learns_word_order():
    train, test = generated(
        lambda row: row.index("dog") < row.index("man"), lambda _: ["dog", "man", "a", "bites"]
    )
    options = {"embeddings": "random", "units": 16, "learning_rate": 0.02, "epochs": 4}
    assert (
        rec_tag.fit("text_lstm", train, verbose=False, **options).evaluate(test)["accuracy"] > 0.95
    )


@pytest.mark.parametrize(("name", "option"), [("kim_cnn", "widths"), ("bow_mlp", "layers")])
@pytest.mark.parametrize("value", ["", "3,0"])
def test_sizes_must_be_positive(name, option, value):
    with pytest.raises(OptionError, match=f"--{option} can't be"):
        rec_tag.build(name, **{option: value})
