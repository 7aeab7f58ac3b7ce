from dataclasses import replace

import keras
import numpy as np
import pytest
import tensorflow as tf

from rec_tag.contracts import Stage
from rec_tag.errors import StorageError, TrainingError
from rec_tag.layers.optimizers import FusedAdam
from rec_tag.training.averaging import MovingAverage
from rec_tag.training.checkpoints import Checkpoints
from rec_tag.training.cluster import Cluster
from rec_tag.training.loop import Loop
from rec_tag.training.run import Run

X = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32)
Y = X @ np.float32([1, -2, 3])


def linear(dropout=0.2):
    return keras.Sequential(
        [keras.Input((3,)), keras.layers.Dropout(dropout), keras.layers.Dense(1)]
    )


def squared_error(net, batch):
    predicted = net(tf.gather(X, batch["row"]), training=True)[:, 0]
    return (predicted - tf.gather(Y, batch["row"])) ** 2


STAGE = Stage(
    name="line",
    build=linear,
    optimizer=lambda: keras.optimizers.Adam(0.1),
    examples=lambda rng: {"row": rng.permutation(len(X))},
    batch_size=16,
    loss=squared_error,
    epochs=4,
)


def slope(net):
    return net.get_weights()[0].ravel()


def scripted(scores, seen):
    """A monitor that gives `scores` in turn, or raises one, and notes the weights it was shown."""
    remaining = iter(scores)

    def monitor(net):
        def measure():
            seen.append(slope(net))
            if isinstance(score := next(remaining), BaseException):
                raise score
            return 1.0, score

        return measure

    return monitor


def test_it_learns_and_a_seed_decides_the_result():
    stage = replace(STAGE, epochs=20)
    first, again, other = (slope(Run(Loop(seed)).train(stage)) for seed in (0, 0, 1))
    assert first == pytest.approx([0.8, -1.6, 2.4], abs=0.4)  # Dropout shrinks it by a fifth.
    assert (first == again).all() and (first != other).all()


def test_it_stops_early_restores_the_best_and_refits_for_that_long():
    seen, run = [], Run()
    stage = replace(STAGE, epochs=9, patience=2, monitor=scripted([-3, -1, -2, -1, 0], seen))
    assert (slope(run.train(stage)) == seen[1]).all()
    assert [(epoch.train, epoch.valid) for epoch in run.history] == [
        (1, -3),
        (1, -1),
        (1, -2),
        (1, -1),
    ]
    epochs = []
    run.for_refit().train(
        replace(stage, examples=lambda rng: epochs.append(1) or STAGE.examples(rng))
    )
    assert len(epochs) == 2 and len(seen) == 4


def test_no_patience_keeps_the_last_epoch():
    seen = []
    net = Run().train(replace(STAGE, patience=0, monitor=scripted([4, 3, 2, 1], seen)))
    assert (slope(net) == seen[3]).all()


@pytest.mark.parametrize("averaged", [0, 6])
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, averaged):
    stage = replace(STAGE, averaged_steps=averaged)
    unbroken = Run().train(replace(stage, monitor=scripted([1, 2, 3, 4], [])))
    with pytest.raises(KeyboardInterrupt):
        broken = replace(stage, monitor=scripted([1, 2, KeyboardInterrupt()], []))
        Run(Loop(0, Checkpoints.of_run(tmp_path, "run", resume=False))).train(broken)
    with pytest.raises(StorageError, match="other data or options"):
        Checkpoints.of_run(tmp_path, "another run", resume=True)

    run = Run(Loop(0, Checkpoints.of_run(tmp_path, "run", resume=True)))
    assert (slope(run.train(replace(stage, monitor=scripted([3, 4], [])))) == slope(unbroken)).all()
    assert [epoch.valid for epoch in run.history] == [1, 2, 3, 4]


def test_a_loss_that_turns_nan_is_an_error():
    with pytest.raises(TrainingError, match="loss became NaN"):
        Run().train(replace(STAGE, optimizer=lambda: keras.optimizers.SGD(1e20)))


def test_a_strategy_gives_the_same_weights_in_a_plain_net():
    stage = replace(STAGE, build=lambda: linear(dropout=0.0))
    net = Run(Loop(cluster=Cluster(tf.distribute.MirroredStrategy(["CPU:0"])))).train(stage)
    assert slope(net) == pytest.approx(slope(Run().train(stage)), abs=1e-5)
    assert not isinstance(net.weights[0].value, tf.distribute.DistributedValues)


def test_library_steps_run_once_and_only_tuned_ones_survive_a_refit(tmp_path):
    counter = iter(range(99))

    def step():
        return {"n": np.array(next(counter))}

    run = Run(Loop(0, Checkpoints(tmp_path)))
    assert [run.checkpointed("a", step)["n"], run.frozen_on_refit("b", step)["n"]] == [0, 1]
    assert Run(Loop(0, Checkpoints(tmp_path))).checkpointed("a", step)["n"] == 0
    assert [
        run.for_refit().checkpointed("a", step)["n"],
        run.for_refit().frozen_on_refit("b", step)["n"],
    ] == [2, 1]


def test_the_fused_optimizer_takes_keras_own_steps():
    fused = replace(STAGE, optimizer=lambda: FusedAdam(0.1, weight_decay=0.2))
    plain = replace(STAGE, optimizer=lambda: keras.optimizers.AdamW(0.1, weight_decay=0.2))
    assert slope(Run().train(fused)) == pytest.approx(slope(Run().train(plain)), abs=1e-5)


def test_the_moving_average_by_hand():
    net = linear()
    average = MovingAverage(net, span=2)
    for step, value in enumerate([8, 4, 0], 1):  # The rates are 1, 3/4 and 3/5.
        net.weights[0].assign(np.full((3, 1), value))
        average.update(step)
    with average.applied():
        assert slope(net) == pytest.approx([2, 2, 2])
    assert slope(net).tolist() == [0, 0, 0]


def test_a_callback_gets_each_epoch_with_the_weights_that_were_validated():
    validated, given = [], []
    stage = replace(STAGE, averaged_steps=6, monitor=scripted([1, 2, 3, 4], validated))
    Loop(callbacks=[lambda epoch, net: given.append((epoch.valid, slope(net)))]).train(stage)
    assert [valid for valid, _ in given] == [1, 2, 3, 4]
    np.testing.assert_array_equal([weights for _, weights in given], validated)
