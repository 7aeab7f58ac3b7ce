import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.contracts import Split
from rec_tag.data.read_options import ReadOptions
from rec_tag.data.text_samples import tagging_sample
from rec_tag.errors import DataError, OptionError
from rec_tag.models.tagging.ovr_svm import OvrSvm
from rec_tag.tasks import TASKS
from rec_tag.tasks.tagging.recipe import Ranking, TaggingRecipe, TagScorer
from rec_tag.testing.tiny_bert import write_tiny_bert
from rec_tag.training.run import Run

POSTS = tagging_sample(500).set_axis(["id", "Post Title", "body", "tags"], axis=1)
TRAIN, TEST = POSTS[:400], POSTS[400:]
COLUMNS = {"text": ["Post Title", "body"]}


class MeanNet(rec_tag.TaggingNet):
    def build(self, sizes):
        tokens = sizes.tokens()
        mean = keras.layers.GlobalAveragePooling1D()(sizes.embedding(mask_zero=True)(tokens))
        return keras.Model(tokens, sizes.output()(mean))


class TwoTags(TaggingRecipe):
    def fit(self, context, split):
        return SameTags()


class SameTags(TagScorer):
    def rank(self, texts, k):
        size, rest = tf.size(texts), k - 3
        tags = tf.tile([[2, 0, 1] + [-1] * rest], [size, 1])
        scores = tf.tile([[0.4, 0.3, 0.2] + [0.0] * rest], [size, 1])
        return Ranking(tags, scores, tf.fill([size], 2))


@pytest.fixture(scope="module", autouse=True)
def registered():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rec_tag.registry, "_entries", dict(rec_tag.registry._entries))
        rec_tag.register("mean_net", task="tagging")(MeanNet)
        rec_tag.register("two_tags", task="tagging")(TwoTags)
        yield


@pytest.fixture(scope="module")
def trained():
    options = {"embeddings": "random", "learning_rate": 0.05, "epochs": 5, "max_tags": 6}
    return rec_tag.fit("mean_net", TRAIN, **options, **COLUMNS)


@pytest.fixture(scope="module")
def model(trained, tmp_path_factory):
    return rec_tag.load(trained.save(tmp_path_factory.mktemp("model")))


def test_it_learns_and_reloads(trained, model):
    outcome, baselines = model.assess(TEST)
    assert outcome.metrics() == pytest.approx(trained.evaluate(TEST))
    assert outcome.metrics()["set_f1"] > baselines["most frequent tags"].metrics()["set_f1"] + 0.2


def test_early_stopping_measures_the_reported_ndcg(trained):
    best = max(epoch["valid"] for epoch in trained.manifest.history)
    assert best == pytest.approx(trained.metrics["ndcg@5"], abs=1e-5)


def test_both_signatures_and_predict_agree(model):
    titles, bodies = (TEST[name].tolist() for name in COLUMNS["text"])
    signatures = model.service.signatures
    by_column = signatures["by_column"](post_title=tf.constant(titles), body=tf.constant(bodies))
    texts = [f"{title}\n{body}" for title, body in zip(titles, bodies, strict=True)]
    by_text = signatures["serving_default"](text=tf.constant(texts))
    assert by_text["tags"].shape == (100, 6)
    for name in ("tags", "scores", "count"):
        np.testing.assert_array_equal(by_column[name], by_text[name])
    predicted = model.predict(TEST)
    assert predicted.id.tolist() == TEST.id.tolist()
    assert predicted.tags.map(len).tolist() == by_text["count"].numpy().tolist()
    best = model.predict(TEST, top_k=1).scores.tolist()
    np.testing.assert_allclose(best, by_text["scores"][:, :1], atol=1e-5)


def test_odd_requests(model):
    serve = model.service.signatures["serving_default"]
    assert serve(text=tf.constant([], tf.string))["tags"].shape == (0, 6)
    known = "\n".join(TRAIN.iloc[0, 1:3]).encode()
    answer = serve(
        text=tf.constant([b"", b" \n<p></p>", b"???", b"\xff " + known, known * 200_000])
    )
    assert np.minimum(answer["count"], 1).tolist() == [0, 0, 0, 1, 1]
    assert np.isfinite(answer["scores"]).all()
    assert model.predict(["", "text"], top_k=4).tags.map(len).tolist() == [0, 4]
    with pytest.raises(OptionError, match="--max-tags"):
        model.predict(["text"], top_k=7)


def test_unseen_tags_are_misses(model):
    best = model.predict(TEST, top_k=1).tags
    posts = TEST.assign(tags=[[tags[0].upper(), "never-seen"] for tags in best])
    metrics = model.evaluate(posts)
    assert (metrics["precision@1"], metrics["recall@5"]) == (1, 0.5)
    with pytest.raises(DataError, match="no labels"):
        model.evaluate(TEST.drop(columns="tags"))


def test_min_precision_holds_on_validation_data(capsys):
    loose, strict = (
        rec_tag.fit("ovr_svm", TRAIN, min_precision=target, **COLUMNS).metrics
        for target in (0.5, 0.95)
    )
    assert 0.5 <= loose["set_precision"] < 0.95 <= strict["set_precision"]
    assert loose["set_recall"] > strict["set_recall"] > 0
    assert "Give more rows with --valid" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "kept"), [({}, "ca"), ({"threshold": 0.35}, "c"), ({"threshold": 0}, "cab")]
)
def test_a_model_keeps_its_own_count_unless_given_a_threshold(options, kept):
    posts = pd.DataFrame({"text": ["one", "two"], "tags": [list("abcde")] * 2})
    model = rec_tag.fit("two_tags", posts, **options)
    assert model.predict(["text"]).tags[0] == list(kept)
    assert model.predict(["text"], top_k=5).tags[0] == list("cab")


@pytest.mark.parametrize("embeddings", ["word-pieces", "encoder"])
def test_pretrained_embeddings_are_exported(tmp_path, embeddings):
    options = {"embeddings": embeddings, "encoder": write_tiny_bert(tmp_path / "bert"), "epochs": 1}
    options["valid"] = TEST[:5]
    trained = rec_tag.fit("mean_net", TRAIN[:10], out=tmp_path / "model", **options, **COLUMNS)
    alone = trained.predict(["short"], top_k=3).scores[0]
    padded = rec_tag.load(tmp_path / "model").predict(["short", "a longer text"], top_k=3).scores[0]
    assert padded == pytest.approx(alone, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "rule"), [("mean_net", {}), ("two_tags", {}), ("two_tags", {"threshold": 0.35})]
)
def test_validation_metrics_are_those_of_the_signatures(name, rule):
    valid = TEST.copy()
    valid.iloc[0] = [0, " ", "<p></p>", TRAIN["tags"].iloc[0]]
    valid.iloc[1, 3], valid.iloc[2, 3] = "unheard-of", ""
    quick = {"embeddings": "random", "epochs": 1} if name == "mean_net" else {}
    model = rec_tag.fit(name, TRAIN, valid=valid, **rule, **quick, **COLUMNS)
    assert model.metrics == pytest.approx(model.evaluate(valid))


def test_validation_rows_may_all_be_untagged():
    task, texts = (
        TASKS["tagging"],
        [f"note {n} on {'rain' if n > 9 else 'fire'}" for n in range(60)],
    )
    data = task.read(
        pd.DataFrame({"text": texts, "tags": ["fire"] * 10 + [""] * 50}), ReadOptions()
    )
    split, recipe = Split(data.take(np.arange(50)), data.take(np.arange(50, 60))), OvrSvm()
    service = task.validate(Run(), recipe, recipe.fit(Run(), split), split).service
    assert task.predict(service, data.take([0, 59]), None).tags.tolist() == [["fire"], []]
