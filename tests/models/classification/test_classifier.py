import numpy as np
import pandas as pd
import pytest

import rec_tag
from rec_tag.data.read_options import ReadOptions
from rec_tag.data.text_samples import classification_sample
from rec_tag.metrics.calibration import calibration_error
from rec_tag.models.classification.blend import choose_blend
from rec_tag.tasks import TASKS
from rec_tag.tasks.documents.folds import held_out_folds

RNG = np.random.default_rng(0)
CLASSES = RNG.integers(3, size=2000)


def member(skill):
    return skill * np.eye(3)[CLASSES] + RNG.normal(size=(len(CLASSES), 3))


def test_members_are_weighed_by_their_skill():
    """With unit noise, the Bayes-optimal weight of a member is its skill."""
    blend = choose_blend(
        list("abc"), np.stack([member(2), member(1), member(0)]), CLASSES, np.ones(3)
    )
    np.testing.assert_allclose(blend.weights, [2, 1, 0], atol=0.2)


def test_a_member_that_beats_the_blend_stands_alone():
    # It is nearly always right, by a hair, and wildly wrong otherwise: the log loss distrusts it.
    erratic = 0.01 * np.eye(3)[CLASSES]
    erratic[:40] *= -1000
    blend = choose_blend(list("ab"), np.stack([erratic, member(1)]), CLASSES, np.ones(3))
    assert blend.weights[0] > 0 == blend.weights[1]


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
