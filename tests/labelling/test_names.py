import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import normalize

import rec_tag
from rec_tag.labelling.name_scorers import adapted
from rec_tag.testing.planted import planted

POOL = planted("classification").train[:150]
NAMES = sorted(set(POOL["labels"]))
LABELS = pd.DataFrame({"label": [f"L{number}" for number in range(5)], "name": NAMES})


def test_names_give_a_saved_model_that_says_what_it_is(run, tiny_bert):
    LABELS.to_csv("names.csv", index=False)
    status, out, err = run(f"train classifier --labels names.csv --encoder {tiny_bert}")
    assert status == 0 and "Nothing validated" in out and "Nothing validated" in err
    model = rec_tag.load("saved_models/classifier")
    assert model.metrics == {} and not model.manifest.generated_sample
    assert model.predict(NAMES)["label"].tolist() == LABELS["label"].tolist()
    assert len(model.suggest(POOL, 5)) == 5


def test_tags_from_names(tiny_bert):
    model = rec_tag.fit("tagger", labels=LABELS, encoder=tiny_bert, verbose=False)
    rows = pd.DataFrame({"text": NAMES, "tags": LABELS["label"]})
    assert model.evaluate(rows)["precision@1"] == 1


@pytest.mark.slow
def test_any_model_learns_from_the_names_and_a_pool(tiny_bert, monkeypatch):
    monkeypatch.setattr("rec_tag.labelling.names.choose_encoder", lambda *_: tiny_bert)
    monkeypatch.setattr("rec_tag.tasks.documents.cross_validation.MIN_ROWS", 0)
    pool = POOL[["text"]].rename(columns={"text": "message"})
    teacher, student = (
        rec_tag.fit(name, labels=LABELS, unlabelled=pool, verbose=False)
        for name in ("classifier", "svm")
    )
    assert student.metrics == {} and not student.manifest.encoders
    answers = teacher.predict(pool)["label"]
    assert answers.nunique() > 2 and (student.predict(pool)["label"] == answers).mean() > 0.85


def test_vectors_move_to_the_texts_on_topic():
    rng, axes = np.random.default_rng(0), np.eye(8)
    names = normalize(np.array([axes[0] + axes[4], axes[1] + axes[5]]))
    on_topic = np.repeat([axes[0] + axes[2] / 2, axes[1] + axes[3] / 2], 200, axis=0)
    texts = normalize(
        np.vstack([on_topic, np.tile(axes[6], (400, 1))]) + rng.normal(0, 0.02, (800, 8))
    )
    mean, vectors = adapted(names, texts)
    assert vectors[:, 2:4].argmax(0).tolist() == [0, 1] and vectors[0, 2] > 0.2
    assert np.abs([mean[6], *vectors[:, 6]]).max() < 0.05
    assert adapted(names, texts[400:]) is None
    alike = normalize(names + 2 * axes[7] + 0.8 * axes[6])  # Each is 0.3 from those texts.
    assert adapted(alike, texts[400:]) is None


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("classifier", {"min_precision": 0.9}, "--min-precision needs a validation"),
        ("tagger", {"require": "set_f1=0.5"}, "--require needs a validation"),
        ("classifier", {"preset": "fast"}, "--unlabelled"),
        ("classifier", {"features": "plan"}, "--features needs labelled rows"),
        ("classifier", {"labels": pd.DataFrame({"label": ["1", "2"]})}, "no word to go by"),
    ],
)
def test_what_names_cannot_give(name, options, message):
    with pytest.raises(rec_tag.RecTagError, match=message):
        rec_tag.fit(name, **{"labels": LABELS} | options)
