"""What each click architecture is for."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from rec_tag.layers.attention import AttentionPooling
from rec_tag.models.click.base import ClickSizes
from rec_tag.models.click.dcn.cross import Cross
from rec_tag.models.click.din.activation_unit import InterestInCandidate
from rec_tag.registry import lookup


def build(name, history, dimensions, **options):
    keras.utils.set_random_seed(0)
    return lookup(name).configure(options).build(ClickSizes(history, dimensions))


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(np.float32)


def accuracy_after_training(net, history, candidates, steps=150):
    """How often the first candidate wins, on the quarter of the rows that wasn't learned."""
    held_out, optimizer = len(history) // 4, keras.optimizers.Adam(0.02)

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            scores = net([history[held_out:], candidates[held_out:]], training=True)
            loss = -tf.reduce_mean(tf.nn.log_softmax(scores)[:, 0])
        optimizer.apply(tape.gradient(loss, net.trainable_variables), net.trainable_variables)

    for _ in range(steps):
        step()
    return np.mean(np.argmax(net([history[:held_out], candidates[:held_out]]), axis=1) == 0)


def distinct_topics(count, topics=6, rows=400):
    """[rows, count, topics], one-hot, with no topic twice in a row."""
    return np.eye(topics, dtype=np.float32)[normal(rows, topics).argsort(axis=1)[:, :count]]


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
def test_rnn_scores_as_a_plain_keras_rnn_over_six_steps(cell):
    net = build("rnn", 5, 128, cell=cell)
    net.set_weights([0.05 * normal(*weight.shape) for weight in net.get_weights()])
    history, candidates = normal(3, 5, 128), normal(3, 4, 128)
    history[1, :3] = history[2] = 0
    kind = {"rnn": keras.layers.SimpleRNN, "gru": keras.layers.GRU, "lstm": keras.layers.LSTM}[cell]
    plain = keras.Sequential([keras.Input((None, 128)), kind(128), keras.layers.Dense(1)])
    plain.set_weights(net.get_weights())
    scores = net([history, candidates]).numpy()
    for row, clicks in enumerate([5, 2, 0]):
        past = np.tile(history[row, 5 - clicks :], (4, 1, 1))
        steps = np.concatenate([past, candidates[row, :, None]], axis=1)  # [4, 6, 128] when full
        np.testing.assert_allclose(scores[row], plain(steps)[:, 0], atol=1e-4)


def test_l2_penalises_the_cell():
    net = build("rnn", 5, 4, units=3, l2=0.1)
    kernel, recurrent = net.get_weights()[:2]
    assert float(sum(net.losses)) == pytest.approx(0.1 * (np.sum(kernel**2) + np.sum(recurrent**2)))


def test_rnn_learns_the_order_of_clicks_which_pooling_cannot():
    history = distinct_topics(2)
    latest_first = history[:, ::-1]
    assert accuracy_after_training(build("rnn", 2, 6, units=24), history, latest_first) > 0.95
    assert accuracy_after_training(build("dnn", 2, 6, units="24"), history, latest_first) < 0.65


@pytest.mark.parametrize("name", ["dnn", "deep_crossing", "dcn"])
def test_nets_on_the_pooled_history_learn_that_it_should_match_the_candidate(name):
    topics = distinct_topics(2)
    assert accuracy_after_training(build(name, 1, 6, units="24"), topics[:, :1], topics) > 0.95


def test_din_keeps_two_interests_apart():
    """Opposite interests cancel in the mean, so only a look at each click finds them."""
    liked, other = np.split(distinct_topics(2), 2, axis=1)
    history, candidates = np.concatenate([liked, -liked], 1), np.concatenate([liked, other], 1)
    din = build("din", 2, 6, units="16", attention_units="16,8")
    assert accuracy_after_training(din, history, candidates) > 0.95
    assert accuracy_after_training(build("dnn", 2, 6, units="24"), history, candidates) < 0.65


def test_nrms_learns_which_click_to_attend_to():
    history = distinct_topics(2)
    marked = np.concatenate([history, np.tile(np.float32([[1], [0]]), (len(history), 1, 1))], -1)
    candidates = np.pad(history, [(0, 0), (0, 0), (0, 1)])
    net = build("nrms", 2, 7, heads=2, head_size=4)
    assert accuracy_after_training(net, marked, candidates) > 0.95


def test_a_residual_unit_with_no_change_passes_its_input_on():
    net = build("deep_crossing", 1, 2, units="3,3")
    *inner, _, _ = net.get_weights()
    net.set_weights([*map(np.zeros_like, inner), np.float32([[1], [2], [3], [4]]), np.zeros(1)])
    assert float(net([np.float32([[[3, 4]]]), np.float32([[[1, -1]]])])[0, 0]) == pytest.approx(14)


@pytest.mark.parametrize(
    ("matrix", "kernel", "expected"),
    [(False, [[1], [2]], [15, 25]), (True, [[1, 0], [2, 1]], [15, 10])],
)
def test_cross_layers_by_hand(matrix, kernel, expected):
    layer = Cross(matrix)
    first, x = np.float32([[1, 2]]), np.float32([[3, 4]])
    layer(first, x)
    layer.set_weights([np.float32(kernel), np.float32([1, -1])])
    assert layer(first, x).numpy().tolist() == [expected]


def test_dins_weights_are_the_papers_and_padding_stays_out_of_their_statistics():
    layer = InterestInCandidate((5, 3))
    history, candidates = normal(2, 3, 4), normal(2, 2, 4)
    layer(history, candidates)
    layer.set_weights([np.abs(normal(*weight.shape)) for weight in layer.get_weights()])
    padded = np.pad(history, [(0, 0), (4, 0), (0, 0)])
    found = layer(padded, candidates, training=True)
    q, k = np.broadcast_arrays(candidates[:, :, None], history[:, None])
    pairs = np.concatenate([q, k, q - k, q * k], axis=-1).reshape(-1, 16)
    weights = layer.rest(layer.first(pairs), training=True).numpy().reshape(2, 2, 3)
    np.testing.assert_allclose(found, weights @ history, atol=1e-3)
    layer(0 * padded, candidates, training=True)
    assert all(np.isfinite(weight).all() for weight in layer.get_weights())


def test_attention_pooling_by_its_formula():
    layer = AttentionPooling(3)
    states, context = normal(2, 3, 4), normal(2, 5)
    present = np.array([[True, True, False], [False] * 3])
    pooled = layer(states, present, context).numpy()
    u, bias, w, v = layer.get_weights()
    weights = np.exp(np.tanh(states[0, :2] @ u + bias + context[0] @ w) @ v)[:, 0]
    np.testing.assert_allclose(
        pooled, [weights @ states[0, :2] / weights.sum(), [0] * 4], atol=1e-5
    )


@pytest.mark.parametrize("name", ["rnn", "dnn", "deep_crossing", "dcn", "din", "nrms"])
def test_the_keras_net_saves_and_reloads(name, tmp_path):
    net, inputs = build(name, 3, 4), [normal(2, 3, 4), normal(2, 5, 4)]
    net.save(tmp_path / "net.keras")
    reloaded = keras.saving.load_model(tmp_path / "net.keras")
    np.testing.assert_allclose(reloaded(inputs), net(inputs), atol=1e-6)
