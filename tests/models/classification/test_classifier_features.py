import numpy as np
import pytest

from rec_tag.models.classification.classifier import features
from rec_tag.text.words import Words


@pytest.mark.parametrize(("budget", "spelled"), [(1, 15), (40, 20), (1000, 60)])
def test_the_texts_share_a_budget_of_spelled_words(monkeypatch, budget, spelled):
    monkeypatch.setattr(features, "SPELLING_BUDGET", budget)
    text = "".join(chr(ord("一") + number) for number in range(100))
    fitted = features.fit_views(None, np.array([text, text], object), None, 10_000)
    # A word of one letter has three n-grams with the spaces around it.
    assert fitted["letters"].matrix.nnz == 2 * 3 * spelled
    assert len(fitted["letters"].read(Words([text])).values) == 3 * spelled
    assert fitted["words"].matrix.nnz == 2 * (100 + 99)
