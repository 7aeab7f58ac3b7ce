import numpy as np
import pandas as pd
import pytest

import rec_tag
from rec_tag.data.read_options import ReadOptions
from rec_tag.data.text_samples import classification_sample
from rec_tag.metrics.calibration import calibration_error
from rec_tag.models.classification.blend import fit_blend, needed_members
from rec_tag.tasks import TASKS
from rec_tag.tasks.documents.folds import held_out_folds

RNG = np.random.default_rng(0)
CLASSES = RNG.integers(3, size=2000)


def member(skill):
    return skill * np.eye(3)[CLASSES] + RNG.normal(size=(len(CLASSES), 3))


def test_members_are_weighed_by_their_skill():
    """With unit noise, the Bayes-optimal weight of a member is its skill."""
    blend = fit_blend(np.stack([member(2), member(1), member(0)]), CLASSES, np.ones(3))
    np.testing.assert_allclose(blend.weights, [2, 1, 0], atol=0.2)


def test_only_an_optional_member_that_adds_nothing_is_left_out():
    scores = np.stack([member(2), member(1), member(0), member(0)])
    kept = needed_members(list(np.eye(4, dtype=bool)[1:3]), scores, CLASSES, np.ones(3))
    assert kept.tolist() == [True, True, False, True]


def test_no_more_folds_are_fitted_than_hold_enough_rows():
    corpus = TASKS["classification"].read(classification_sample(500), ReadOptions())
    counts = [
        len(held_out_folds(corpus, 5, np.random.default_rng(0), enough))
        for enough in (50, 250, 1000)
    ]
    assert counts == [1, 3, 5]


def test_its_probabilities_are_calibrated():
    model = rec_tag.fit("classifier", classification_sample(1000), encoder="none", verbose=False)
    briefs = classification_sample(1500, seed=1)
    answers = model.predict(briefs)
    right = (answers["label"] == briefs["label"]).to_numpy()
    assert right.mean() > 0.8 and calibration_error(answers["score"].to_numpy(), right) < 0.05


@pytest.mark.parametrize("name", ["classifier", pytest.param("tagger", marks=pytest.mark.slow)])
def test_chinese_is_learned_without_an_encoder_that_cannot_read_it(name, tiny_bert, caplog):
    words = {"体育": "足球比赛冠军", "财经": "股票银行利率"}
    rng, labels = np.random.default_rng(0), list(words) * 200
    texts = ["".join(rng.choice([*words[label], *"今天的新闻"], 12)) for label in labels]
    rows = pd.DataFrame({"text": texts, "label": labels})
    model = rec_tag.fit(name, rows, encoder=tiny_bert, refit=False, verbose=False)
    assert "left out" in caplog.text and "multilingual" in caplog.text
    test = pd.DataFrame({"text": ["今天足球比赛", "银行的股票"], "label": list(words)})
    assert model.evaluate(test)[model.task.metric] == 1
