"""What each tagging architecture is for."""

from itertools import product

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.errors import OptionError
from rec_tag.models.documents.base import Sizes
from rec_tag.models.tagging.itag.mentions import TokensAndMentions
from rec_tag.registry import lookup
from rec_tag.testing.planted import FILLER, planted
from rec_tag.text.vocabulary import whole_words
from tests.quick import quick_options

WORDS = whole_words(["a b c d"], 32, 8, keep_single=True)
TOKENS = tf.constant([[2, 3, 4, 5], [3, 0, 0, 0]])
MENTIONS = tf.constant([[[1, 2]], [[0, 0]]])


def build(name, **options):
    keras.utils.set_random_seed(0)
    recipe, features = lookup(name).configure(options), TokensAndMentions(WORDS, ["a", "b", "c d"])
    return recipe, recipe.build(Sizes(3, keras.initializers.Zeros(), features))


def test_topics_steer_the_attention_and_nothing_else():
    _, net = build("tlstm", units=8, topics=2)
    net.set_weights([4 * weights for weights in net.get_weights()])  # Where tanh bends.
    one, other = (net((TOKENS, tf.constant([mix] * 2))) for mix in ([1.0, 0], [0, 1.0]))
    assert np.abs(one[0] - other[0]).max() > 0.01
    np.testing.assert_allclose(one[1], other[1], atol=1e-6)  # One token leaves no choice.


@pytest.mark.parametrize(
    ("head", "learned", "kept"),
    [
        ("sigmoid", [0, 1, 1], None),
        ("softmax1", [0, 1, 0], [1, 0]),
        ("softmax2", [0, 1, 0], [2, 2]),
    ],
)
def test_what_each_head_learns_and_keeps(head, learned, kept):
    recipe = lookup("tlstm").configure({"head": head, "top_k": 2})
    targets = recipe.targets(tf.constant([[1, 2, -1]]), Sizes(3, None, None))
    assert targets.numpy().tolist() == [learned]
    logits = tf.math.log([[0.1, 0.6, 0.3], [0.45, 0.2, 0.35]])
    ranking = recipe.rank(lambda inputs, training: logits, None, 3)
    assert ranking.tags.numpy().tolist() == [[1, 2, 0], [0, 2, 1]]
    assert kept == (None if ranking.kept is None else ranking.kept.numpy().tolist())


@pytest.mark.parametrize(("chunks", "tells_order"), [(1, False), (2, True)])
def test_chunks_tell_a_texts_start_from_its_end_however_long_the_padding(chunks, tells_order):
    _, net = build("xml_cnn", widths=(1,), filters=8, chunks=chunks)
    logits = net(tf.pad([[2, 2, 3, 3], [3, 3, 2, 2]], [[0, 0], [0, 28]]))
    assert (np.abs(logits[0] - logits[1]).max() > 1e-4) == tells_order


def test_the_bottleneck_keeps_the_output_layer_small():
    sizes = [build("xml_cnn", filters=10, bottleneck=size)[1].layers[-1] for size in (4, 0)]
    assert [layer.kernel.shape for layer in sizes] == [(4, 3), (3 * 2 * 10, 3)]
    with pytest.raises(OptionError, match="--widths"):
        build("xml_cnn", widths=(0, 2))


def test_the_search_steps_through_the_distribution_that_was_trained():
    _, net = build("itag", units=8, layers=2)
    previous, decoder = tf.constant([[-1, 0, 2], [-1, 1, 2]]), net.get_layer("decoder")
    following = net((TOKENS, MENTIONS, previous)).numpy()
    np.testing.assert_allclose(following.sum(2), 1, atol=1e-5)
    assert ((following > 0) == (np.arange(4) > previous.numpy()[..., None])).all()

    encoded = decoder.prepare(*net.get_layer("encoder")(TOKENS), TOKENS, MENTIONS)
    state = decoder.first_state(encoded)[:, None]
    for place in range(3):
        stepped, state = decoder.step(encoded, previous[:, place, None], state)
        np.testing.assert_allclose(stepped[:, 0], following[:, place], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options", "inputs"),
    [
        ("tlstm", {"units": 4, "topics": 2}, (TOKENS, tf.eye(2))),
        ("xml_cnn", {"filters": 4, "sample_above": 0}, TOKENS),
        ("itag", {"units": 4}, (TOKENS, MENTIONS, tf.constant([[-1, 0], [-1, 1]]))),
    ],
)
def test_the_keras_net_saves_and_reloads(tmp_path, name, options, inputs):
    _, net = build(name, **options)
    net.save(tmp_path / "net.keras")
    loaded = keras.saving.load_model(tmp_path / "net.keras")
    assert loaded.count_params() == net.count_params()
    np.testing.assert_allclose(loaded(inputs), net(inputs), atol=1e-6)


@pytest.mark.parametrize("copying", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_only_the_copy_gate_finds_two_word_tags_that_no_training_row_has(copying):
    """Each word is met once, so none has a vector to go by."""
    names = [f"{a}{b}{c}x-{c}{b}{a}z" for a, b, c in product("abcdefg", repeat=3)]
    texts = [f"help with {name.replace('-', ' ')} please" for name in names]
    posts = pd.DataFrame({"text": texts, "tags": [[name] for name in names]})
    options = {"units": 8, "attention_units": 8, "epochs": 2, "learning_rate": 0.03}
    options |= {
        "embeddings": "random",
        "copying": copying,
        "labels": pd.DataFrame({"label": names}),
    }
    model = rec_tag.fit("itag", posts[35:], valid=posts[:35], **options)
    assert model.metrics["set_f1"] == pytest.approx(float(copying), abs=0.05)


@pytest.mark.slow
def test_itag_stops_by_itself_and_never_repeats(trained):
    model, posts = trained("itag"), planted("tagging").test
    own, five = model.predict(posts), model.predict(posts, top_k=5)
    assert np.mean(own.tags.map(len) == posts.labels.map(len).to_numpy()) > 0.8
    assert set(posts.labels.map(len)) == {1, 2}
    for kept, tags, scores in zip(own.tags, five.tags, five.scores, strict=True):
        assert len(set(tags)) == len(tags) == 5
        assert tags[: len(kept)] == kept
        assert scores == sorted(scores, reverse=True)


@pytest.mark.parametrize(
    "spec",
    ["ovr_svm"]
    + [
        pytest.param(spec, marks=pytest.mark.slow)
        for spec in (
            "tagger",
            "itag",
            "tlstm",
            "tlstm:head=softmax2,top_k=1",
            "xml_cnn",
            "xml_cnn:objective=softmax",
            "xml_cnn:sample_above=0,negatives=4",
        )
    ],
)
def test_texts_like_the_untagged_rows_get_no_tag(spec, tiny_bert):
    rng, data = np.random.default_rng(0), planted("tagging")
    idle = pd.DataFrame({"text": [" ".join(rng.choice(FILLER, 12)) for _ in range(500)]})
    idle["labels"] = [[]] * len(idle)
    name, options = quick_options(spec, tiny_bert)
    model = rec_tag.fit(name, pd.concat([data.train, idle[:400]]), verbose=False, **options)
    assert model.metric == "micro_f1"
    assert (model.predict(idle[400:]).tags.map(len) > 0).mean() < 0.1
    assert (model.predict(data.test).tags.map(len) > 0).mean() > 0.8
