import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import load_file, save_file

from rec_tag.encoders import LowerLayers, TunedEncoder, load_encoder, tuning
from rec_tag.errors import OptionError
from rec_tag.testing.tiny_bert import write_tiny_bert

TEXTS = ["Bread rises", "", "why is my bread dense?", "long text " * 40]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = write_tiny_bert(tmp_path_factory.mktemp("bert"))
    weights = load_file(folder / "model.safetensors")
    weights |= {n.replace("r.0", "r.1"): 3 * w for n, w in weights.items() if "layer.0" in n}
    save_file(weights, folder / "model.safetensors")
    config = folder / "config.json"
    config.write_text(config.read_text().replace('layers": 1', 'layers": 2'))
    return load_encoder(folder)


@pytest.mark.parametrize("layers", [0, 1, None])
def test_before_training_the_two_halves_are_the_encoder(encoder, layers):
    lower = LowerLayers(encoder, layers)
    top = lower.top_layers(dropout=0.5)
    assert len(top.trainable_weights) == 12 * (2 if layers is None else layers)
    expected = encoder.encode_all(TEXTS)
    np.testing.assert_allclose(TunedEncoder(lower, top).encode_all(TEXTS), expected, atol=1e-5)


@pytest.mark.parametrize("room", [0, 2**30])
def test_stored_states_are_those_of_the_lower_layers(encoder, monkeypatch, room):
    monkeypatch.setattr(tuning, "MAX_CACHED_BYTES", room)
    lower = LowerLayers(encoder, 1)
    store = lower.store(TEXTS)
    assert (store.states is not None) == bool(room)
    expected = lower(tf.constant([TEXTS[2], TEXTS[1]]))
    np.testing.assert_allclose(store.take(tf.constant([2, 1], tf.int64)), expected, atol=3e-3)


def test_training_the_copy_leaves_the_shared_encoder_and_its_cache_alone(encoder):
    before, lower = encoder.encode_all(TEXTS), LowerLayers(encoder, 1)
    tuned = TunedEncoder(lower, lower.top_layers(dropout=0))
    for weight in tuned.top.trainable_weights:
        weight.assign(weight + 0.1)
    np.testing.assert_array_equal(encoder.encode_all(TEXTS), before)
    assert tuned.key is None and not np.allclose(tuned.encode_all(TEXTS), before, atol=0.01)


def test_more_layers_than_there_are(encoder):
    with pytest.raises(OptionError, match=r"--tune-layers can't be 3: .* has 2 in all"):
        LowerLayers(encoder, 3)
