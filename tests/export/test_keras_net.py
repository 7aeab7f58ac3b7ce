"""A loaded model gives its Keras net back."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.export import keras_net
from rec_tag.models.base import NetOptions
from rec_tag.registry import entries
from rec_tag.testing.planted import planted

NETS = [entry.name for entry in entries() if issubclass(entry.recipe, NetOptions)]
VARIANTS = ["rnn:cell=gru", "kim_cnn:embeddings=encoder", "xml_cnn:sample_above=0,negatives=2"]
QUICK = ["bow_mlp", "rnn"]
STAGES = ["recommender", "tagger"]  # Their nets read features that other parts compute.


def inputs_of(model):
    test = planted(model.task.name).test
    if model.task.name == "click":
        titles = test[1]["title"].tolist()
        return model.keras_inputs(titles[:3], titles[3:7])
    inputs = model.keras_inputs(test["text"][:4])
    return (*inputs, tf.fill([4, 1], -1)) if model.manifest.model == "itag" else inputs


@pytest.mark.parametrize(
    "spec",
    [pytest.param(s, marks=() if s in QUICK else pytest.mark.slow) for s in NETS + VARIANTS],
)
def test_the_loaded_net_is_the_trained_one(spec, trained, tmp_path):
    model = trained(spec)
    loaded = rec_tag.load(model.save(tmp_path))
    pairs = zip(loaded.keras_model.get_weights(), model.keras_model.get_weights(), strict=True)
    assert all(np.array_equal(*pair) for pair in pairs)
    if spec not in STAGES:
        expected = model.keras_model(inputs_of(model))
        np.testing.assert_allclose(loaded.keras_model(inputs_of(loaded)), expected, atol=1e-5)


def test_the_inputs_are_those_that_predict_uses_also_after_saving_twice(trained, tmp_path):
    texts = planted("classification").test["text"][:8]
    model = rec_tag.load(rec_tag.load(trained("bow_mlp").save(tmp_path)).save(tmp_path))
    logits = model.keras_model(model.keras_inputs(texts))
    expected = model.predict_proba(texts)
    found = tf.nn.softmax(logits / model.manifest.facts["temperature"])
    np.testing.assert_allclose(found, expected, atol=1e-4)

    model.keras_model.set_weights([0 * weight for weight in model.keras_model.get_weights()])
    assert model.predict_proba(texts).equals(expected)


def test_the_weights_are_saved_once():
    net = keras.Sequential([keras.Input((3,)), keras.layers.Dense(2)])
    assert keras_net.describe(net).net_weights[0] is net.weights[0].value


def test_code_in_a_net_is_never_run():
    saved = keras_net.describe(
        keras.Sequential([keras.Input((3,)), keras.layers.Lambda(lambda x: x)])
    )
    with pytest.raises(rec_tag.StorageError, match="safe mode"):
        keras_net.rebuild(saved)


def test_a_model_with_no_net_says_so(trained):
    assert trained("svm").keras_model is None
    with pytest.raises(rec_tag.OptionError, match="no Keras net"):
        trained("svm").keras_inputs(["a text"])
