"""Users' own models, which also try the contracts: no gradient, members, and a plain builder."""

import itertools

import keras
import numpy as np
import pytest
import tensorflow as tf

import rec_tag
from rec_tag import registry
from rec_tag.errors import OptionError, TrainingError
from rec_tag.tasks.click.recipe import ClickRecipe
from rec_tag.tasks.click.scorer import ClickScorer, TitleVectors
from rec_tag.testing.planted import planted

DATA = planted("click")


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_entries", dict(registry._entries))


class Similarity(ClickScorer):
    def __init__(self, titles, history, weights):
        super().__init__(titles, history)
        self.weights = tf.Variable(weights)

    def score(self, history, candidates):
        return tf.einsum("bhd,bcd->bc", history * self.weights, candidates)


class NoGradient(ClickRecipe):
    scorer = Similarity

    def fit(self, context, split):
        titles = TitleVectors.fit(context, split.train, self.encoder, self.max_tokens)
        size = titles.encoder.dimensions
        fitted = context.checkpointed(
            "weights", lambda: {"w": context.rng("w").uniform(1, 2, size)}
        )
        return self.scorer(titles, self.history, fitted["w"].astype(np.float32))


class Sum(ClickScorer):
    def __init__(self, *members):
        super().__init__(members[0].titles, members[0].history)
        self.members = members

    def score(self, history, candidates):
        return sum(member.score(history, candidates) for member in self.members)


class Bilinear(rec_tag.ClickNet):
    gain: float = rec_tag.option(1.0, "multiplies the scores")

    def build(self, sizes):
        history, candidates = sizes.inputs()
        reader = keras.layers.Dense(sizes.dimensions)(keras.ops.mean(history, axis=1))
        scores = keras.layers.Dot((2, 1))([candidates, reader])
        return keras.Model([history, candidates], self.gain * scores)


class Pair(ClickRecipe):
    def fit(self, context, split):
        net = rec_tag.register("member", task="click")(Bilinear)(encoder=self.encoder, epochs=1)
        plain = NoGradient(encoder=self.encoder)
        return Sum(context.fit("net", net, split), context.fit("plain", plain, split))


@pytest.mark.slow
def test_a_model_with_no_gradient():
    rec_tag.register("mine", task="click")(NoGradient)
    assert rec_tag.testing.check_model("mine").history.empty


@pytest.mark.slow
def test_a_model_that_holds_two_others():
    rec_tag.register("mine", task="click")(Pair)
    assert "net/clicks" in rec_tag.testing.check_model("mine").history["stage"].tolist()


def test_registering_twice_replaces_and_built_in_names_are_kept(tiny_bert):
    rec_tag.register("mine", task="click")(NoGradient)
    rec_tag.register("mine", task="click")(Bilinear)
    assert rec_tag.build("mine", encoder=tiny_bert, gain="2").count_params() == 32 * 33
    with pytest.raises(OptionError, match="built-in"):
        rec_tag.register("rnn", task="click")


def test_nan_is_an_error_and_leaves_nothing(tiny_bert, tmp_path):
    rec_tag.register("mine", task="click")(Bilinear)
    with pytest.raises(TrainingError, match="NaN"):
        rec_tag.fit("mine", DATA.train, encoder=tiny_bert, gain=1e39, out=tmp_path / "model")
    assert not list(tmp_path.iterdir())


class Backwards(Similarity):
    def score(self, history, candidates):
        return -super().score(history, candidates)


class Nosy(Similarity):
    def score(self, history, candidates):
        scores = super().score(history, candidates)
        return scores - tf.reduce_mean(scores)


class Restless(Similarity):
    runs = itertools.count(1)

    def __init__(self, titles, history, weights):
        super().__init__(titles, history, weights * next(self.runs))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("broken", "message"),
    [(Backwards, "planted signal"), (Nosy, "padding or on the batch"), (Restless, "one seed")],
)
def test_the_suite_catches_a_broken_model(broken, message):
    rec_tag.register("mine", task="click")(type("Broken", (NoGradient,), {"scorer": broken}))
    with pytest.raises(AssertionError, match=message):
        rec_tag.testing.check_model("mine")
