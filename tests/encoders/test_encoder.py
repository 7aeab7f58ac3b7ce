import json

import numpy as np
import pytest
import tensorflow as tf
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax

from rec_tag.encoders.loading import load_encoder
from rec_tag.errors import OptionError
from rec_tag.testing.tiny_bert import write_tiny_bert

TEXTS = ["Bread rises", "", "why is my bread dense?", "x", "Bread rises", "long text " * 40]
ACTIVATIONS = {
    "gelu": lambda x: x * (1 + erf(x / np.sqrt(2))) / 2,
    "gelu_new": lambda x: x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2,
    "relu": lambda x: np.maximum(x, 0),
}


def write_lively_bert(folder, activation="gelu"):
    """Two layers with weights large enough that a slip in any of them shows."""
    write_tiny_bert(folder, words=["bread"])
    weights = load_file(folder / "model.safetensors")
    weights |= {name.replace("layer.0", "layer.1"): values for name, values in weights.items()}
    rng = np.random.default_rng(1)
    weights = {name: rng.normal(w, 0.3).astype(np.float32) for name, w in weights.items()}
    save_file(weights, folder / "model.safetensors")
    config = json.loads((folder / "config.json").read_text())
    config |= {"num_hidden_layers": 2, "hidden_act": activation}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def numpy_states(folder, ids, activation="gelu"):
    """One text at a time, head by head, in float64."""
    weights = {k: v.astype(float) for k, v in load_file(folder / "model.safetensors").items()}

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    x = weights["embeddings.word_embeddings.weight"][ids]
    x += weights["embeddings.position_embeddings.weight"][: len(ids)]
    x = norm(x + weights["embeddings.token_type_embeddings.weight"][0], "embeddings")
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        parts = [dense(x, f"{layer}.attention.self.{p}") for p in ("query", "key", "value")]
        heads = zip(*(np.hsplit(part, 2) for part in parts), strict=True)
        attended = np.hstack([softmax(q @ k.T / 4, axis=1) @ v for q, k, v in heads])
        x += dense(attended, f"{layer}.attention.output.dense")
        x = norm(x, f"{layer}.attention.output")
        wide = ACTIVATIONS[activation](dense(x, f"{layer}.intermediate.dense"))
        x = norm(x + dense(wide, f"{layer}.output.dense"), f"{layer}.output")
    return x


def framed_ids(encoder, texts):
    tokenizer = encoder.tokenizer
    rows = tokenizer(tf.constant(texts)).to_list()
    return [[tokenizer.cls_id, *row[: encoder.max_tokens - 2], tokenizer.sep_id] for row in rows]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_lively_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="module")
def encoder(folder):
    return load_encoder(str(folder))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_vectors_are_the_mean_of_a_numpy_forward_pass(tmp_path, activation):
    encoder = load_encoder(str(write_lively_bert(tmp_path, activation)))
    states = [numpy_states(tmp_path, ids, activation) for ids in framed_ids(encoder, TEXTS)]
    np.testing.assert_allclose(encoder.encode_all(TEXTS), [s.mean(0) for s in states], atol=2e-5)


def test_cls_pooling_is_honoured_and_changes_the_key(tmp_path):
    mean_key = load_encoder(str(write_lively_bert(tmp_path))).key
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    encoder = load_encoder(str(tmp_path))
    expected = [numpy_states(tmp_path, ids)[0] for ids in framed_ids(encoder, TEXTS)]
    np.testing.assert_allclose(encoder.encode_all(TEXTS), expected, atol=5e-5)
    assert encoder.key != mean_key


def test_token_states_are_zero_at_padding(folder, encoder):
    ids = tf.constant([[2, 40, 41, 3], [2, 50, 0, 0], [0, 0, 0, 0]])
    states = encoder.transformer.token_states(ids, ids > 0).numpy()
    np.testing.assert_allclose(states[0], numpy_states(folder, [2, 40, 41, 3]), atol=5e-5)
    np.testing.assert_allclose(states[1, :2], numpy_states(folder, [2, 50]), atol=5e-5)
    assert not states[1, 2:].any()
    assert not states[2].any()


@pytest.mark.parametrize("shape", [(0, 4), (2, 0), (2, 4)])
def test_token_states_of_a_batch_with_no_token(encoder, shape):
    ids = tf.zeros(shape, tf.int32)
    np.testing.assert_array_equal(
        encoder.transformer.token_states(ids, ids), np.zeros((*shape, 32))
    )


def test_a_vector_does_not_depend_on_its_batch(encoder):
    texts = [f"{number} " * (number % 17) for number in range(1500)]
    together = encoder.encode_all(texts)
    for row in range(0, len(texts), 97):
        np.testing.assert_allclose(encoder(tf.constant([texts[row]]))[0], together[row], atol=1e-5)


def test_odd_requests(encoder):
    assert encoder(tf.constant([], tf.string)).shape == (0, 32)
    assert encoder.encode_all([]).shape == (0, 32)
    odd = encoder(tf.constant([b"bread \xff\xfe rises", b"a b " * 2_500_000]))
    clean = encoder.encode_all(["bread \ud800rises", "a b " * 31])
    np.testing.assert_allclose(odd, clean, atol=1e-5)


def test_an_export_gives_the_same_vectors(encoder, tmp_path):
    root = tf.Module()
    tables = [encoder.tokenizer.subwords.table, encoder.tokenizer.added_ids]
    root.parts = [*tables, *(weight.value for weight in encoder.transformer.weights)]
    root.encode = tf.function(encoder.__call__, input_signature=[tf.TensorSpec([None], tf.string)])
    tf.saved_model.save(root, str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    np.testing.assert_allclose(loaded.encode(TEXTS), encoder.encode_all(TEXTS), atol=1e-5)


def test_weights_are_shared_until_the_files_change(tmp_path):
    first = load_encoder(str(write_tiny_bert(tmp_path / "a")))
    shorter = load_encoder(str(tmp_path / "a"), max_tokens=16)
    assert shorter.transformer is first.transformer
    assert shorter.key != first.key
    assert load_encoder(str(write_tiny_bert(tmp_path / "copy"))).key == first.key

    changed = load_encoder(str(write_tiny_bert(tmp_path / "a", seed=1)))
    assert changed.key != first.key
    assert not np.allclose(changed.word_table(), first.word_table())


def test_weights_loaded_under_a_strategy_are_plain(tmp_path):
    with tf.distribute.MirroredStrategy(["CPU:0"]).scope():
        encoder = load_encoder(str(write_tiny_bert(tmp_path)))
    assert not isinstance(encoder.transformer.words.value, tf.distribute.DistributedValues)


def test_unknown_share(encoder):
    assert encoder.unknown_share(["bread 面包", "bread"]) == 0.5
    assert encoder.unknown_share([]) == 0


def test_a_token_limit_beyond_the_model_is_refused(folder):
    with pytest.raises(OptionError, match="3 to 512 tokens, not 513"):
        load_encoder(str(folder), max_tokens=513)


def test_the_tiny_bert_keeps_word_identity(tmp_path):
    words = ["bread", "flour", "goal", "match"]
    encoder = load_encoder(str(write_tiny_bert(tmp_path, words)))
    baking, reordered, sport = encoder.encode_all(["bread flour", "flour bread", "goal match"])
    assert np.linalg.norm(baking - reordered) < np.linalg.norm(baking - sport) / 5


def test_a_text_that_is_repeated_in_a_batch_is_encoded_once(tmp_path, monkeypatch):
    encoder, sizes = load_encoder(str(write_tiny_bert(tmp_path))), []
    pool = encoder._pool
    monkeypatch.setattr(encoder, "_pool", lambda ids, n: sizes.append(len(ids)) or pool(ids, n))
    vectors = encoder._encode_tokens(encoder.tokenize(["bread", "x", "bread", "BREAD"]))
    assert sizes == [2]
    np.testing.assert_array_equal(vectors[0], vectors[3])
