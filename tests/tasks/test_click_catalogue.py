import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.cli.main import main
from rec_tag.errors import OptionError
from rec_tag.tasks.click.signatures import PADDING_SCORE
from rec_tag.testing.planted import planted

ITEMS = planted("click").train[1].set_index("item")
TODAY = pd.DataFrame(
    [
        ("live", "rocket and comet", "2020-01-01", ""),
        ("N1", ITEMS["title"]["N1"], "2020-01-01", "2200-01-01"),
        ("expired", "moon and orbit", "2020-01-01", "2020-02-01"),
        ("scheduled", "planet and orbit", "2200-01-01", ""),
        ("draft", "galaxy and moon", "", ""),
    ],
    columns=["item", "title", "published", "expires"],
)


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


def test_recommends_the_best_unread_items(trained):
    model, read = trained("rnn"), ITEMS.index[ITEMS["category"] == "space"][:8].tolist()
    unread = ITEMS.index.difference(read)
    scores = call(model, "score_ids", history=[read], candidates=[unread])["scores"][0]
    best = model.recommend(read, top_k=10)
    np.testing.assert_allclose(best["score"], np.sort(scores)[::-1][:10], atol=1e-5)
    assert not set(model.recommend(read, top_k=100)["item"]) & set(read)
    assert len(model.recommend([], top_k=3)) == 3
    with pytest.raises(OptionError, match="--max-top-k"):
        model.recommend(read, top_k=101)


@pytest.mark.parametrize(
    ("rows", "clicks", "candidates"), [(0, 0, 0), (0, 2, 2), (2, 0, 0), (2, 3, 1)]
)
def test_empty_requests_get_empty_or_finite_answers(trained, rows, clicks, candidates):
    history, shown = np.full((rows, clicks), ""), np.full((rows, candidates), "")
    for signature in ("serving_default", "score_ids"):
        scores = call(trained("rnn"), signature, history=history, candidates=shown)["scores"]
        assert scores.shape == shown.shape and np.isfinite(scores).all()
    assert call(trained("rnn"), "recommend", history=history)["items"].shape == (rows, 100)


def test_refresh_saves_todays_catalogue_and_recommends_only_what_is_live(trained, tmp_path):
    base = trained("rnn").save(tmp_path / "model").parent
    TODAY.to_csv(tmp_path / "today.csv", index=False)
    assert main(["refresh", str(base), "--items", str(tmp_path / "today.csv")]) == 0
    model = rec_tag.load(base)
    assert model.path.name == "2"
    assert sorted(model.recommend(["N2"])["item"]) == ["N1", "live"]
    assert model.recommend(["N1", "N2"])["item"].tolist() == ["live"]

    # N2 has left the catalogue, and still counts as a click.
    titles = {"history": [[ITEMS["title"]["N2"]]], "candidates": [["rocket and comet"]]}
    np.testing.assert_allclose(
        call(model, "score_ids", history=[["N2"]], candidates=[["live"]])["scores"],
        call(trained("rnn"), "serving_default", **titles)["scores"],
        atol=1e-4,
    )
    model.refresh(TODAY[["item", "title"]])
    assert set(model.recommend([])["item"]) == set(TODAY["item"])


def test_no_signature_makes_tensorflow_copy_the_catalogues_vectors(trained):
    """One ResourceGather of a variable turns each later read of it into a copy."""
    service = trained("rnn").service
    call(trained("rnn"), "score_ids", history=[["N1"]], candidates=[["N2"]])
    first, second = (service.state["vectors"].value() for _ in range(2))
    assert np.shares_memory(np.from_dlpack(first), np.from_dlpack(second))
