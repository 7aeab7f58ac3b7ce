import numpy as np
import pandas as pd
import pytest

import rec_tag
from rec_tag.data.text_samples import classification_sample, tagging_sample
from rec_tag.metrics.calibration import calibration_error
from rec_tag.testing.planted import FILLER

QUICK = {"encoder": "none", "units": 16, "refit": False, "verbose": False}


@pytest.fixture(scope="module")
def model():
    return rec_tag.fit("tagger", tagging_sample(1000), **QUICK)


def test_scores_are_probabilities(model):
    posts = tagging_sample(500, seed=1)
    best = model.predict(posts, top_k=5)
    right = [np.isin(tags, true.split()) for tags, true in zip(best.tags, posts.tags, strict=True)]
    assert np.mean(right, axis=0)[0] > 0.9
    assert calibration_error(np.array(best.scores.tolist()), np.array(right)) < 0.03


def test_a_text_of_mostly_unknown_words_gets_no_tag(model):
    post = "\n".join(tagging_sample(1, seed=1).iloc[0, 1:3])
    found = model.predict([post, "???", "miksi leipäni ei kohoa"])
    assert (found.tags.map(len) > 0).tolist() == [True, False, False]
    # Unknown words change no other feature, however many there are.
    one, many = model.predict(
        [f"{post} uuni", " ".join([post, *map("x{}".format, range(999))])], top_k=5
    ).scores
    assert many[-1] < one[-1] / 100


@pytest.mark.slow
def test_min_precision_holds_on_new_posts():
    posts = tagging_sample(5000)
    model = rec_tag.fit("tagger", posts[:1000], valid=posts[1000:3000], min_precision=0.8, **QUICK)
    assert 0.77 < model.evaluate(posts[3000:])["set_precision"] < 0.9


@pytest.mark.slow
def test_a_refit_on_equally_frequent_tags_keeps_them_probabilities():
    briefs = classification_sample(2000)
    model = rec_tag.fit("tagger", briefs[:800], valid=briefs[800:1200], **QUICK | {"refit": True})
    scores = np.array(model.predict(briefs[1200:], top_k=4).scores.tolist())
    assert scores.sum(1).mean() == pytest.approx(1, abs=0.05)  # Each text has one tag.


@pytest.mark.slow
def test_a_rare_tag_is_found_by_its_name():
    rng, names = np.random.default_rng(0), [f"dish{number}" for number in range(200)]
    texts = [f"{' '.join(rng.choice(FILLER, 5))} {name}" for name in names * 2]
    posts = pd.DataFrame({"text": texts, "tags": [[name] for name in names * 2]})
    lone = pd.DataFrame({"text": ["some very about"], "tags": [["saffron"]]})
    model = rec_tag.fit("tagger", pd.concat([posts, lone]), valid=posts[:20], **QUICK)
    assert model.predict(["today again with saffron"], top_k=1).tags[0] == ["saffron"]


@pytest.mark.slow
def test_with_two_rows_a_tag_scores_are_still_probabilities():
    """Each text has three of its tag's four words."""
    rng = np.random.default_rng(0)

    def post(tag):
        words = [f"k{tag}x{word}" for word in rng.permutation(4)[:3]]
        return " ".join([*words, *rng.choice(FILLER, 4)])

    posts = pd.DataFrame([{"text": post(tag), "tags": f"t{tag}"} for tag in [*range(60)] * 2])
    model = rec_tag.fit("tagger", posts, **QUICK)
    best = model.predict([post(tag) for tag in range(60)])
    assert np.mean([tags == [f"t{tag}"] for tag, tags in enumerate(best.tags)]) > 0.9
    assert best.scores.str[0].median() > 0.7
    assert model.metrics["precision@1"] > 0.9


def dishes(numbers, rng):
    texts = [f"{' '.join(rng.choice(FILLER, 5))} dish{number}" for number in numbers]
    return pd.DataFrame({"text": texts, "tags": [f"urn:{number}" for number in numbers]})


@pytest.mark.slow
def test_codes_with_a_table_give_the_results_of_names():
    rng = np.random.default_rng(0)
    coded, new = dishes(rng.integers(20, size=450), rng), dishes(range(20), rng)
    table = pd.DataFrame([{"label": f"urn:{n}", "name": f"dish{n}"} for n in range(20)])
    by_code = rec_tag.fit("tagger", coded, labels=table, **QUICK).predict(new, top_k=1)
    named = coded.assign(tags=coded.tags.str.replace("urn:", "dish"))
    by_name = rec_tag.fit("tagger", named, **QUICK).predict(new, top_k=1)
    assert by_code.tags.str[0].tolist() == new.tags.tolist()
    np.testing.assert_allclose(by_code.scores.tolist(), by_name.scores.tolist(), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("column", ["name", "description"])
def test_a_listed_tag_with_no_row_is_predicted(column):
    rng = np.random.default_rng(0)
    posts, new = dishes(rng.integers(50, size=700), rng), dishes(range(45, 55), rng)
    table = pd.DataFrame([{"label": f"urn:{n}", column: f"dish{n}"} for n in range(55)])
    model = rec_tag.fit("tagger", posts, labels=table, **QUICK | {"refit": True})
    assert model.predict(new).tags.tolist() == [[tag] for tag in new.tags]
