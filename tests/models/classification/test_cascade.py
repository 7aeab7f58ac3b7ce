import numpy as np
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.encoders.windows import WindowedEncoder
from rec_tag.models.classification.classifier import cascade
from rec_tag.testing.planted import planted
from rec_tag.training.run import Run


def logits(margins):
    return np.column_stack([np.zeros(len(margins)), margins])


def test_the_margin_changes_no_more_answers_than_allowed():
    rng = np.random.default_rng(0)
    by_terms = 3 * rng.normal(size=20_000)
    by_all = by_terms + 2 * rng.normal(size=len(by_terms))
    found = cascade.fit_cascade(logits(by_terms), logits(by_all))
    changed = (abs(by_terms) > found["margin"]) & (by_terms * by_all < 0)
    assert 0.9 * cascade.MAX_CHANGED < changed.mean() <= cascade.MAX_CHANGED
    assert found["scale"] < 1  # The rest of the blend adds doubt.


def test_a_rare_class_that_only_the_encoder_finds_is_kept():
    by_terms = -np.linspace(1, 9, 4000)
    by_all = np.where(np.arange(4000) % 500 == 499, 5, by_terms)  # 0.2% of the rows.
    assert not cascade.fit_cascade(logits(by_terms), logits(by_all))


@pytest.mark.parametrize("rows", [100, 5000])
def test_few_rows_or_useless_terms_give_no_cascade(rows):
    by_terms, by_all = np.random.default_rng(0).normal(size=(2, rows))
    assert not cascade.fit_cascade(logits(by_terms), logits(by_terms if rows < 999 else by_all))


def test_settled_texts_skip_the_encoder_and_score_as_in_validation(tiny_bert, monkeypatch):
    monkeypatch.setattr(cascade, "MIN_ROWS", 0)
    data, options = planted("classification"), {"encoder": tiny_bert, "folds": 2, "refit": False}
    model = rec_tag.fit("classifier", data.train, valid=data.test, verbose=False, **options)
    scorer, texts, given = model.service.parts, data.test["text"].to_numpy(object), []
    encode = WindowedEncoder.__call__
    monkeypatch.setattr(WindowedEncoder, "__call__", lambda *a: given.append(a[1]) or encode(*a))
    found = scorer.probabilities(tf.constant(texts))
    assert np.mean(given[0].numpy() == b"") > 0.5
    np.testing.assert_allclose(found, scorer.score_all(Run(), texts), atol=1e-4)
    assert model.metrics["accuracy"] >= data.pass_mark
