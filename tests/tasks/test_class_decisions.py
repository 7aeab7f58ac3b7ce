"""Abstention, the best k classes and class weights."""

import json

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.cli.main import main
from rec_tag.data.text_samples import classification_sample
from rec_tag.tasks.documents.min_precision import precise_threshold

BRIEFS = classification_sample(3000)
TRAIN, VALID, TEST = BRIEFS[:200], BRIEFS[200:1600], BRIEFS[1600:]


@pytest.fixture(scope="module")
def careful(tmp_path_factory):
    folder = tmp_path_factory.mktemp("careful")
    rec_tag.fit("svm", TRAIN, valid=VALID, min_precision=0.97, out=folder, verbose=False)
    return rec_tag.load(folder)


@pytest.mark.parametrize(("target", "threshold"), [(1, 0.85), (0.75, 0.6), (0.6, 0), (0.7, 0.6)])
def test_the_threshold_by_hand(target, threshold):
    scores, right = np.array([0.9, 0.8, 0.8, 0.7, 0.5]), np.array([1, 0, 1, 1, 0], bool)
    assert precise_threshold(scores[:, None], right[:, None], target) == pytest.approx(threshold)


def test_a_precision_holds_on_new_rows_and_validation_measured_the_saved_model(careful):
    metrics = careful.evaluate(TEST)
    assert metrics["precision"] == pytest.approx(0.97, abs=0.015) and 0.2 < metrics["coverage"] < 1
    assert metrics["accuracy"] == pytest.approx(metrics["precision"] * metrics["coverage"])
    assert careful.evaluate(VALID) == pytest.approx(careful.metrics)


def test_a_loaded_model_abstains_and_gives_its_best_classes_and_probabilities(careful):
    rows = pd.DataFrame({"text": [*TEST["text"][:298], " ", "???"]}, index=np.arange(300)[::-1])
    answers, chances = careful.predict(rows, top_k=2), careful.predict_proba(rows)
    assert answers.index.equals(rows.index) and chances.index.equals(rows.index)
    np.testing.assert_allclose(chances.sum(axis=1), 1, 1e-5)
    sure = chances.max(axis=1) >= careful.service.metadata["threshold"]
    sure.iloc[-2] = False  # A blank text gets no class at any threshold.
    assert answers["label"].tolist() == np.where(sure, chances.idxmax(axis=1), None).tolist()
    assert answers["label"].isna().sum() > 1
    best = chances.iloc[0].nlargest(2)
    assert answers["labels"].iloc[0] == best.index.tolist()
    assert answers["scores"].iloc[0] == pytest.approx(best.tolist())
    assert [len(labels) for labels in answers["labels"][-2:]] == [0, 2]
    assert careful.service.signatures["serving_default"](text=tf.constant([" "]))["label"] == b""


def test_the_commands_write_null_and_show_the_weakest_classes(careful, tmp_path, capsys):
    data, out, model = tmp_path / "rows.csv", tmp_path / "out.jsonl", str(careful.path)
    TEST[:300].to_csv(data, index=False)
    main(["predict", model, "--data", str(data), "--out", str(out)])
    assert None in [json.loads(line)["label"] for line in out.read_text().splitlines()]
    main(["evaluate", model, "--data", str(data)])
    assert careful.metrics_by_class(data).index[0] in capsys.readouterr().out.split("Weakest")[1]
    main(["evaluate", model, "--data", str(data), "--json"])
    assert {"coverage", "most_frequent_class/accuracy"} <= json.loads(
        capsys.readouterr().out
    ).keys()


def rare_class(rows, seed):
    """A twentieth of the rows, whose words are drawn a little more from the first half."""
    rng = np.random.default_rng(seed)
    is_rare = np.arange(rows) % 20 == 0
    words = rng.integers(30, size=(rows, 12)) + 30 * (
        rng.random((rows, 12)) > 0.35 + 0.3 * is_rare[:, None]
    )
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    return pd.DataFrame({"text": texts, "label": np.where(is_rare, "rare", "common")})


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("svm", {}),
        ("naive_bayes", {}),
        ("classifier", {"encoder": "none"}),
        ("bow_mlp", {"epochs": 2, "ngrams": (1, 1), "learning_rate": 0.01}),
        pytest.param("stack", {}, marks=pytest.mark.slow),
    ],
)
def test_balanced_weights_find_a_rare_class(name, options):
    model = rec_tag.fit(
        name, rare_class(1500, 0), class_weight="balanced", verbose=False, **options
    )
    assert model.metrics_by_class(rare_class(2000, 1))["recall"].min() > 0.55
    assert model.metric == "balanced_accuracy"


def test_without_weights_the_rare_class_is_lost():
    model = rec_tag.fit("svm", rare_class(1500, 0), verbose=False)
    assert model.metrics_by_class(rare_class(2000, 1))["recall"]["rare"] < 0.3
