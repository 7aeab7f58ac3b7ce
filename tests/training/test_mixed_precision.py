"""On a CPU the step stays float32, and scaling by a power of two changes no result."""

from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.contracts import Stage
from rec_tag.errors import TrainingError
from rec_tag.testing.planted import planted
from rec_tag.training.loop import Loop
from rec_tag.training.mixed_precision import GROWTH_INTERVAL, LossScale
from rec_tag.training.steps import Stepper
from tests.quick import quick_options

ROWS = {"token": np.arange(40) % 5}


def squared_error(net, batch):
    return (net(batch["token"], training=True)[:, 0] - tf.cast(batch["token"], tf.float32)) ** 2


TABLE = Stage(
    name="table",
    build=lambda: keras.Sequential([keras.Input(()), keras.layers.Embedding(5, 1)]),
    optimizer=lambda: keras.optimizers.SGD(0.5),
    examples=lambda rng: ROWS,
    batch_size=5,
    loss=squared_error,
    epochs=2,
)


def weights(stage, mixed_precision):
    return Loop(mixed_precision=mixed_precision).train(stage)[0].get_weights()[0]


def test_a_token_table_learns_the_same_and_the_setting_is_undone():
    np.testing.assert_allclose(weights(TABLE, True), weights(TABLE, False), atol=1e-6)
    assert not tf.config.optimizer.get_experimental_options().get("auto_mixed_precision")


def test_steps_that_overflow_are_skipped_until_the_scale_fits():
    def in_float16(net, batch):  # The gradient that reaches the cast is 40 * scale / 5.
        return 40 * tf.cast(tf.cast(squared_error(net, batch) / 40, tf.float16), tf.float32)

    stepper = Stepper(replace(TABLE, loss=in_float16), tf.distribute.get_strategy(), True)
    with stepper.epoch(ROWS) as (_, losses):
        losses = list(losses)
    assert stepper.loss_scale.value == 2**12  # The largest that keeps 8 * scale below 65,504.
    assert stepper.optimizer.iterations.numpy() == 8 - 3
    assert len(set(losses[:4])) == 1 and losses[-1] < losses[0] / 4


def test_gradients_that_no_scale_makes_finite_are_an_error():
    stage = replace(TABLE, epochs=9, loss=lambda net, batch: (0 * squared_error(net, batch)) ** 0.5)
    with pytest.raises(TrainingError, match="every loss scale"):
        weights(stage, True)


def test_the_scale_grows_back():
    scale = LossScale(8.0)
    for finite in [False, *[True] * (2 * GROWTH_INTERVAL + 1)]:
        scale.update(finite)
    assert scale.value == 16


@pytest.mark.parametrize(
    "spec",
    [
        "kim_cnn",
        *(
            pytest.param(spec, marks=pytest.mark.slow)
            for spec in ("xml_cnn:sample_above=0,negatives=2", "itag", "han", "rnn")
        ),
    ],
)
def test_named_nets_learn_the_same(spec, trained, tiny_bert, caplog):
    plain, (name, options) = trained(spec), quick_options(spec, tiny_bert)
    data = planted(plain.task.name).train
    model = rec_tag.fit(name, data, mixed_precision=True, verbose=False, **options)
    assert model.history["loss"].tolist() == pytest.approx(plain.history["loss"].tolist(), 1e-3)
    assert "needs a GPU" in caplog.text
