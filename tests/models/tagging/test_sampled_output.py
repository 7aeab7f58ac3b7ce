import keras
import numpy as np
import pytest
import tensorflow as tf

from rec_tag.models.tagging.xml_cnn.lazy_adam import LazyAdam
from rec_tag.models.tagging.xml_cnn.sampled_output import HARD_NEGATIVES, SampledOutput

FEATURES = tf.constant(np.random.default_rng(0).normal(size=(2, 8)), tf.float32)
LABELS = tf.constant([[3, 7, -1], [7, -1, -1]])


def output_layer(labels, negatives):
    keras.utils.set_random_seed(0)
    layer = SampledOutput(labels, negatives)
    layer.build(FEATURES.shape)
    return layer


def test_the_sampled_loss_averages_to_the_full_one():
    layer, truth = output_layer(40, 10), np.zeros((2, 40), np.float32)
    truth[[0, 0, 1], [3, 7, 7]] = 1
    full = tf.nn.sigmoid_cross_entropy_with_logits(truth, layer(FEATURES)).numpy().sum(1)
    loss = tf.function(layer.sampled_loss, autograph=False)
    assert np.mean([loss(FEATURES, LABELS) for _ in range(200)], 0) == pytest.approx(full, rel=0.02)


def test_rivals_become_the_best_wrong_labels():
    layer = output_layer(40, 10)
    loss = tf.function(layer.sampled_loss, autograph=False)
    for _ in range(50):
        loss(FEATURES, LABELS)
    wrong = [label for label in np.argsort(-layer(FEATURES)[0]) if label not in (3, 7)]
    assert layer.hard_negatives.numpy()[3].tolist() == wrong[:HARD_NEGATIVES]


def test_a_step_leaves_the_other_labels_untouched():
    layer, optimizer = output_layer(1000, 10), LazyAdam(0.1)
    for _ in range(6):  # Plain Adam would keep moving the rows of the earlier steps.
        before = layer.rows.numpy()
        with tf.GradientTape() as tape:
            loss = layer.sampled_loss(FEATURES, LABELS)
        optimizer.apply(tape.gradient(loss, layer.trainable_variables), layer.trainable_variables)
        moved = set(np.flatnonzero((layer.rows.numpy() != before).any(1)))
        assert {3, 7} < moved
        assert len(moved) <= 2 + 2 * HARD_NEGATIVES + 10


def test_lazy_adam_is_adam_on_rows_that_every_step_reads():
    def trained(optimizer, form):
        table = keras.Variable(FEATURES)
        for _ in range(5):
            with tf.GradientTape() as tape:
                loss = tf.gather(table.value, [1, 0, 1]) ** 2
            optimizer.apply([form(tape.gradient(loss, table))], [table])
        return table.numpy()

    dense = trained(keras.optimizers.Adam(0.1), tf.convert_to_tensor)
    np.testing.assert_allclose(trained(LazyAdam(0.1), lambda rows: rows), dense, atol=1e-5)
