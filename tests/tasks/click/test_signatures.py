import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.retrieval.graph import PADDING_SCORE
from rec_tag.testing.planted import planted
from tests.quick import quick_options

ITEMS = planted("click").train[1].set_index("item")


def call(model, signature, **inputs):
    tensors = {
        name: tf.constant(np.array(rows, object), tf.string) for name, rows in inputs.items()
    }
    return {k: v.numpy() for k, v in model.service.signatures[signature](**tensors).items()}


def test_ids_score_as_their_titles_and_unknown_ones_are_skipped(trained):
    model, clicks = trained("rnn"), ["N1", "N2", "N3", "N4", "N5", "N6"]
    by_id = call(model, "score_ids", history=[[*clicks, "?", ""]], candidates=[["N7", "?", "N8"]])
    titles = {"history": [ITEMS["title"][clicks]], "candidates": [ITEMS["title"][["N7", "N8"]]]}
    by_title = call(model, "serving_default", **titles)
    assert by_id["known"].tolist() == [[True, False, True]]
    assert by_id["scores"][0, 1] == PADDING_SCORE
    np.testing.assert_allclose(by_id["scores"][:, ::2], by_title["scores"], atol=1e-4)


@pytest.mark.parametrize(
    ("rows", "clicks", "candidates"), [(0, 0, 0), (0, 2, 2), (2, 0, 0), (2, 3, 1)]
)
def test_empty_requests_get_empty_or_finite_answers(trained, rows, clicks, candidates):
    history, shown = np.full((rows, clicks), ""), np.full((rows, candidates), "")
    for signature in ("serving_default", "score_ids"):
        scores = call(trained("rnn"), signature, history=history, candidates=shown)["scores"]
        assert scores.shape == shown.shape and np.isfinite(scores).all()
    assert call(trained("rnn"), "recommend", history=history)["items"].shape == (rows, 100)


def test_joined_rows_answer_as_padded_lists_do(trained):
    model, history, shown = trained("rnn"), [["N1", "N2"], ["", ""]], [["N3", ""], ["N4", "N5"]]
    joined = {"history": ["N1\tN2", ""], "candidates": ["N3", "N4\tN5"]}
    expected = call(model, "score_ids", history=history, candidates=shown)
    np.testing.assert_equal(call(model, "score_joined", **joined), expected)
    lists = call(model, "recommend_joined", history=joined["history"])["items"]
    np.testing.assert_equal(lists, call(model, "recommend", history=history)["items"])


def test_no_signature_makes_tensorflow_copy_the_catalogues_vectors(trained):
    """One ResourceGather of a variable turns each later read of it into a copy."""
    service = trained("rnn").service
    call(trained("rnn"), "score_ids", history=[["N1"]], candidates=[["N2"]])
    call(trained("rnn"), "similar", item=["N1"])
    first, second = (service.state["vectors"].value() for _ in range(2))
    assert np.shares_memory(np.from_dlpack(first), np.from_dlpack(second))


@pytest.mark.slow
def test_a_large_catalogue_in_float16_answers_as_one_in_float32(trained, tiny_bert, monkeypatch):
    exact = trained("rnn").similar("N1")["score"]
    monkeypatch.setattr(state, "MAX_FLOAT32_ITEMS", 10)
    monkeypatch.setattr(state, "_ROWS_PER_PRODUCT", 64)
    name, options = quick_options("rnn", tiny_bert)
    model = rec_tag.fit(name, planted("click").train, verbose=False, **options)
    assert model.service.state["vectors"].dtype == tf.float16
    np.testing.assert_allclose(model.similar("N1")["score"], exact, atol=2e-3)
    model.refresh(pd.DataFrame({"item": ["new"], "title": ["A new telescope"]}), append=True)
    titles = {"history": [ITEMS["title"][["N1"]]], "candidates": [["A new telescope"]]}
    by_id = call(model, "score_ids", history=[["N1"]], candidates=[["new"]])["scores"]
    np.testing.assert_allclose(by_id, call(model, "serving_default", **titles)["scores"], atol=2e-3)
    assert len(model.explain(["N1", "N2"]))
