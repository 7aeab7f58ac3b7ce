import pandas as pd
import pytest

from rec_tag.data.read_options import ReadOptions
from rec_tag.models.classification.classifier import features
from rec_tag.tasks import TASKS
from rec_tag.text.words import Words


@pytest.mark.parametrize(("budget", "max_words"), [(1, 15), (40, 20), (1000, 60)])
def test_the_texts_share_a_budget_of_words_for_characters(monkeypatch, budget, max_words):
    monkeypatch.setattr(features, "CHARACTER_BUDGET", budget)
    text = "".join(chr(ord("一") + number) for number in range(100))
    rows = pd.DataFrame({"text": [text, text], "label": ["a", "b"]})
    corpus = TASKS["classification"].read(rows, ReadOptions())
    fitted = features.Inputs(corpus, corpus.texts, [], keep_single_terms=True, is_fast=False)
    # A word of one letter has three n-grams with the spaces around it.
    assert fitted.characters.matrix.nnz == 2 * 3 * max_words
    assert len(fitted.characters.featurizer(Words([text])).values) == 3 * max_words
    assert fitted.words.matrix.nnz == 2 * (100 + 99)
