"""With random tags there is nothing to learn, so no feature may tell which tags are right."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rec_tag
from rec_tag.models.tagging.tagger import reranking
from rec_tag.models.tagging.tagger.linear import solver
from rec_tag.testing.planted import WORDS

FAMILIES, TAGS = 200, ["ta", "tb", "tc", "td"]


class Seen(Exception):
    """Ends the training, with what was about to be learned from."""


def seen_by(module, name, monkeypatch, posts, **options):
    def stop(*arguments, **_):
        raise Seen(*arguments)

    monkeypatch.setattr(module, name, stop)
    with pytest.raises(Seen) as seen:
        rec_tag.fit("tagger", posts[:-30], valid=posts[-30:], verbose=False, **options)
    return seen.value.args


@pytest.fixture(params=["near-copies", "a column"])
def families(request):
    """Three texts of each random tagging, and the options that keep them together."""
    rng, rows = np.random.default_rng(0), []
    for family in range(FAMILIES):
        text, tag = " ".join([*rng.choice(sorted(WORDS), 8), f"w{family}"]), rng.choice(TAGS)
        if request.param == "near-copies":
            texts = [text, f"Re: {text}", f"{text} Thanks"]
        else:
            texts = [" ".join([*rng.choice(sorted(WORDS), 8), f"w{family}"]) for _ in range(3)]
        rows += [{"text": text, "tags": tag, "family": family} for text in texts]
    posts = pd.DataFrame(rows)
    if request.param == "a column":
        return posts, {"group": "family"}
    return posts.drop(columns="family"), {}


def test_no_retriever_shows_the_reranker_the_tags_of_a_group(families, tiny_bert, monkeypatch):
    posts, options = families
    (parts,) = seen_by(
        reranking, "RerankerDataset", monkeypatch, posts, encoder=tiny_bert, **options
    )
    features, _, present, targets = map(np.concatenate, zip(*parts, strict=True))
    assert len(features) == len(posts) - 30
    aucs = [roc_auc_score(targets[present], feature) for feature in features[present].T]
    np.testing.assert_allclose(aucs, 0.5, atol=0.08)


def test_the_fast_presets_statistics_leave_a_group_out(families, monkeypatch):
    posts, options = families
    features, truth, _ = seen_by(
        solver, "_whitened_fit", monkeypatch, posts, preset="fast", **options
    )
    aucs = [roc_auc_score(truth, feature) for feature in features.T]
    np.testing.assert_allclose(aucs, 0.5, atol=0.08)
