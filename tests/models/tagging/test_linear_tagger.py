import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy import sparse
from sklearn.linear_model import LogisticRegression

import rec_tag
from rec_tag.contracts import Split
from rec_tag.data.read_options import ReadOptions
from rec_tag.data.text_samples import tagging_sample
from rec_tag.metrics.calibration import calibration_error
from rec_tag.models.tagging.tagger.linear import scorer, solver
from rec_tag.models.tagging.tagger.linear.pairs import Pairs
from rec_tag.tasks import TASKS
from rec_tag.training.run import Run
from tests.models.tagging.test_tagger import dishes

RNG = np.random.default_rng(0)
TERMS, LABELS, NAMES = (
    sparse.csr_array((RNG.random(shape) < share).astype(np.float32))
    for shape, share in (((30, 12), 0.4), ((30, 5), 0.3), ((5, 12), 0.2))
)
KINDS = np.array([0, 7, 12])


def fitted(posts, **options):
    rows = TASKS["tagging"].read(posts, ReadOptions(**options))
    return scorer.fit_linear(Run(), Split(rows, rows), False)


@pytest.mark.parametrize("min_texts", [1, 2])
def test_leaving_texts_out_gives_the_statistics_of_the_others(min_texts):
    whole = Pairs(TERMS, LABELS, NAMES, KINDS, min_texts)
    others = Pairs(TERMS[20:], LABELS[20:], NAMES, KINDS, min_texts)

    def precision(pairs):
        return pairs.matrix(pairs.features(slice(None))[0]).toarray()

    left_out = whole.without(TERMS[:20], LABELS[:20], min_texts)
    np.testing.assert_allclose(precision(left_out), precision(others), atol=1e-6)


def test_cells_score_as_the_linear_map_does():
    pairs = Pairs(TERMS, LABELS, NAMES, KINDS, 2)
    weights = RNG.normal(size=len(pairs))
    expected = (TERMS @ pairs.matrix(weights))[LABELS.nonzero()]
    np.testing.assert_allclose(pairs.in_cells(TERMS, LABELS) @ weights, expected, atol=1e-6)


def test_the_regression_is_scikit_learns():
    features, weights = RNG.normal(size=(200, 4)).astype(np.float32), RNG.random(200) + 1
    truth = features[:, 0] + RNG.normal(size=200) > 0
    expected = LogisticRegression(C=1 / solver.SHARED_ALPHA, fit_intercept=False, tol=1e-8)
    expected.fit(features, truth, weights)
    found = solver._whitened_fit(features, truth, weights)
    np.testing.assert_allclose(found, expected.coef_[0], atol=2e-3)


def test_scores_are_probabilities_and_other_texts_get_no_tag():
    model = rec_tag.fit("tagger", tagging_sample(1500), preset="fast", verbose=False)
    posts = tagging_sample(500, seed=1)
    best = model.predict(posts, top_k=5)
    right = [np.isin(tags, true.split()) for tags, true in zip(best.tags, posts.tags, strict=True)]
    assert np.mean(right, axis=0)[0] > 0.9
    assert calibration_error(np.array(best.scores.tolist()), np.array(right)) < 0.05
    assert model.predict(["???", "miksi leipäni ei kohoa"]).tags.tolist() == [[], []]
    # Unknown words change no feature, however many there are.
    title = posts["title"][0]
    alone, among = model.predict(
        [title, " ".join([title, *map("x{}".format, range(99))])], top_k=5
    ).scores
    assert among[-1] < alone[-1] / 100


def test_texts_that_share_no_word_are_refused():
    with pytest.raises(rec_tag.OptionError, match="--keep-single-terms"):
        fitted(pd.DataFrame({"text": ["aldi", "shell", "lidl"], "tags": ["food", "car", "food"]}))


def test_shared_words_that_lead_to_no_tag_give_finite_scores():
    posts = pd.DataFrame({"text": ["aldi", "a shop", "a bank"], "tags": [["food"], [], []]})
    assert np.isfinite(fitted(posts).rank(tf.constant(["a aldi"]), 1).scores).all()


def test_many_tags_are_ranked_as_few_are(monkeypatch):
    posts, texts = tagging_sample(200), tf.constant(tagging_sample(9, seed=1)["title"])
    few = fitted(posts).rank(texts, 2)
    monkeypatch.setattr(scorer, "MAX_DENSE_TAGS", 0)
    many = fitted(posts).rank(texts, 2)
    np.testing.assert_array_equal(many.tags, few.tags)
    np.testing.assert_allclose(many.scores, few.scores, atol=1e-5)


@pytest.mark.parametrize("column", ["name", "description"])
def test_a_listed_tag_with_no_row_is_ranked_first(column):
    rng = np.random.default_rng(0)
    posts = dishes([*rng.integers(30, size=300), *range(30, 60)], rng)
    table = pd.DataFrame([{"label": f"urn:{n}", column: f"dish{n}"} for n in range(63)])
    ranking = fitted(posts, labels=table).rank(tf.constant(dishes([60, 61, 62], rng).text), 1)
    assert ranking.tags.numpy().ravel().tolist() == [60, 61, 62]


@pytest.mark.parametrize("keep_single", [False, True])
def test_a_tag_of_one_text_has_no_weights_for_its_terms(keep_single, monkeypatch):
    posts = tagging_sample(200)
    posts.loc[0, "tags"] = "zzz"
    rows = TASKS["tagging"].read(posts, ReadOptions())
    monkeypatch.setattr(scorer, "MAX_DENSE_TAGS", 0)
    weights = scorer.fit_linear(Run(), Split(rows, rows), keep_single).weights
    weighted = np.count_nonzero(weights.columns.all == rows.names.index("zzz"))
    assert (weighted > 10) if keep_single else (weighted <= 3)  # Its name is three terms.
