import numpy as np
import pytest

from rec_tag.models.classification.classifier import features
from rec_tag.text.tfidf import Terms
from rec_tag.text.words import Words


@pytest.mark.parametrize(("budget", "max_words"), [(1, 15), (40, 20), (1000, 60)])
def test_the_texts_share_a_budget_of_words_for_characters(monkeypatch, budget, max_words):
    monkeypatch.setattr(features, "CHARACTER_BUDGET", budget)
    text = "".join(chr(ord("一") + number) for number in range(100))
    fitted = features.fit_term_features(np.array([text, text], object), Terms(keep_single=True), 2)
    # A word of one letter has three n-grams with the spaces around it.
    assert fitted["characters"].matrix.nnz == 2 * 3 * max_words
    assert len(fitted["characters"].featurizer(Words([text])).values) == 3 * max_words
    assert fitted["words"].matrix.nnz == 2 * (100 + 99)
