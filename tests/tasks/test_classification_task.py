import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.data.text_samples import classification_sample
from rec_tag.models.classification.base import SoftmaxNet
from rec_tag.models.documents.bags import BagOptions
from rec_tag.tasks.classification.recipe import ClassificationRecipe, ClassScorer

TEXTS = classification_sample(500)
TRAIN, TEST = TEXTS[:400], TEXTS[400:]


class MeanNet(rec_tag.ClassificationNet):
    embeddings: str = "random"

    def build(self, sizes):
        tokens = sizes.tokens()
        mean = keras.layers.GlobalAveragePooling1D()(sizes.embedding(mask_zero=True)(tokens))
        return keras.Model(tokens, sizes.output()(mean))


class BagNet(BagOptions, SoftmaxNet):
    def featurizer(self, train):
        return self.fit_bag(train)[0]

    def build(self, sizes):
        bag = keras.Input((sizes.features.size,), sparse=True)
        return keras.Model(bag, sizes.output()(bag))


class TooSure(ClassificationRecipe):
    def fit(self, context, split):
        return SameOdds()


class SameOdds(ClassScorer):
    def probabilities(self, texts):
        return tf.tile([[0.999, 0.001]], [tf.size(texts), 1])


@pytest.fixture(scope="module", autouse=True)
def registered():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rec_tag.registry, "_entries", dict(rec_tag.registry._entries))
        for recipe in (MeanNet, BagNet, TooSure):
            rec_tag.register(recipe.__name__, task="classification")(recipe)
        yield


@pytest.mark.parametrize("name", ["MeanNet", "BagNet"])
def test_a_net_learns_and_is_served(name, tmp_path):
    trained = rec_tag.fit(name, TRAIN, learning_rate=0.05, epochs=2, out=tmp_path)
    model = rec_tag.load(tmp_path)
    outcome, baselines = model.assess(TEST)
    accuracy = outcome.metrics()["accuracy"]
    assert accuracy == (trained.predict(TEST).label == TEST.label.to_numpy()).mean()
    assert accuracy > baselines["most frequent class"].metrics()["accuracy"] + 0.3

    serve, classes = model.service.signatures["serving_default"], sorted(set(TRAIN.label))
    assert serve(text=tf.constant([], tf.string))["probabilities"].shape == (0, len(classes))
    answer = serve(text=tf.constant([" ", *TEST.text[:9]]))
    np.testing.assert_allclose(np.sum(answer["probabilities"], 1), 1, 1e-5)
    best = [classes[number].encode() for number in np.argmax(answer["probabilities"], 1)]
    assert answer["label"].numpy().tolist() == [b"", *best[1:]]


def test_probabilities_are_calibrated_and_unseen_classes_are_misses():
    texts = pd.DataFrame({"text": [f"text {row}" for row in range(1000)], "label": [*"aaab"] * 250})
    model = rec_tag.fit("TooSure", texts)
    assert model.predict(["text"]).score[0] == pytest.approx(0.75, abs=0.02)
    new = pd.DataFrame({"text": ["one", "two", "three"], "label": ["A", "new", ""]})
    assert model.evaluate(new) == pytest.approx(
        {
            "accuracy": 0.5,
            "balanced_accuracy": 0.5,
            "macro_f1": 1 / 3,
            "coverage": 1,
            "precision": 0.5,
        }
    )


def test_ten_rows_with_a_class_of_one_and_a_refit():
    texts = [f"烤面包{n}" for n in range(5)] + [f"踢足球{n}" for n in range(4)] + ["股票上涨"]
    rows = pd.DataFrame({"text": texts, "label": ["食"] * 5 + ["体"] * 4 + ["财"]})
    model = rec_tag.fit("svm", rows, refit=True)
    assert model.predict(["面包", "足球", "股票上涨"]).label.tolist() == ["食", "体", "财"]
    assert model.service.metadata["training_rows"] == 10
