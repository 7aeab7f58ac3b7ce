import shlex
from itertools import count

import numpy as np
import pytest
import tensorflow as tf

import rec_tag
from rec_tag import registry
from rec_tag.cli.main import main
from rec_tag.options import options_of
from rec_tag.testing.planted import planted
from rec_tag.tuning import search, tuning

DATA = planted("classification")


class Lookup(rec_tag.ClassScorer):
    """Knows the right class of a share of the planted texts."""

    def __init__(self, names, share):
        classes = np.array([names.index(label) for label in DATA.train.iloc[:, -1]], np.int32)
        wrong = np.random.default_rng(0).random(len(classes)) >= share
        known = dict(zip(DATA.train["text"], (classes + wrong) % len(names), strict=True))
        entries = tf.lookup.KeyValueTensorInitializer(list(known), np.int32([*known.values()]))
        self.table, self.size = tf.lookup.StaticHashTable(entries, 0), len(names)

    def probabilities(self, texts):
        return tf.one_hot(self.table.lookup(texts), self.size, 0.9, 0.1 / (self.size - 1))


@pytest.fixture
def fits(monkeypatch):
    """The share of each fit of the model `knows`, in order."""
    monkeypatch.setattr(registry, "_entries", dict(registry._entries))
    monkeypatch.setattr(search, "MAX_REPEATS", 8)
    monkeypatch.setattr("rec_tag.tasks.documents.cross_validation.MIN_ROWS", 0)  # One fit a trial.
    shares = []

    @rec_tag.register("knows", task="classification")
    class Knows(rec_tag.ClassificationRecipe):
        share: float = rec_tag.option(0.6, "how often it is right", search=[0.95])
        margin: float = rec_tag.option(0.0, "is added to it", search=[0.02])

        def fit(self, context, split):
            shares.append(round(self.share + self.margin, 2))
            return Lookup(split.train.names, shares[-1])

    return shares


def test_a_clear_gain_is_saved_and_its_command_trains_it_again(fits, tmp_path, capsys):
    DATA.train.to_csv(data := tmp_path / "my rows.csv", index=False)
    arguments = ["knows", f"--data={data}", "--margin=0", f"--out={tmp_path}/model"]
    assert main(["tune", *arguments, "--time=1h"]) == 0
    assert fits == [0.6, 0.95, 0.95]
    assert rec_tag.load(tmp_path / "model").manifest.options["share"] == 0.95
    [command] = [line for line in capsys.readouterr().err.splitlines() if "rec-tag train" in line]
    assert main([*shlex.split(command)[1:], f"--out={tmp_path}/again"]) == 0
    assert rec_tag.load(tmp_path / "again").metrics == rec_tag.load(tmp_path / "model").metrics


def test_a_gain_within_noise_keeps_the_defaults(fits, monkeypatch):
    monkeypatch.setattr(search.Search, "run", lambda self, deadline: {"margin": 0.005})
    model = rec_tag.tune("knows", DATA.train, time="1h", verbose=False)
    assert len(fits) == 3 and model.manifest.options["margin"] == 0


def test_with_no_time_left_only_the_defaults_are_tried(fits):
    rec_tag.tune("knows", DATA.train, time="0.001s", verbose=False)
    assert fits == [0.6, 0.6]


def test_an_interrupted_search_repeats_no_trial(fits, monkeypatch):
    calls, real = count(), search.Search._try

    def dying(*arguments):
        if next(calls) == 2:
            raise KeyboardInterrupt
        real(*arguments)

    monkeypatch.setattr(search.Search, "_try", dying)
    with pytest.raises(KeyboardInterrupt):
        rec_tag.tune("knows", DATA.train, time="1h", verbose=False)
    assert len(fits) == 2
    monkeypatch.setattr(tuning, "_beats_the_defaults", lambda *_: False)
    rec_tag.tune("knows", DATA.train, time="1h", verbose=False)
    assert len(fits[:-1]) == len(set(fits[:-1])) > 2


def test_a_poor_trial_is_stopped_after_two_epochs(tmp_path):
    entry = registry.lookup("kim_cnn")
    found = search.Search(entry, {}, None, 0, tmp_path)

    def run(score):
        after_epoch = search._pruning(trial := found.study.ask(found.space), float("inf"))
        for number in range(1, 5):
            try:
                after_epoch(search.Epoch("net", number, 1.0, "score", score, score), None)
            except search.optuna.TrialPruned:
                return number
        found.study.tell(trial, score)
        return None

    assert [run(score) for score in (0.5, 0.6, 0.4, 0.7, 0.8, 0.1)] == [None] * 5 + [2]


def test_every_searched_value_is_one_that_the_model_takes():
    for entry in registry.entries():
        for option in options_of(entry.recipe):
            for value in option.search:
                assert getattr(entry.configure({option.name: value}), option.name) == value
