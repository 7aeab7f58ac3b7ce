import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse

from rec_tag.encoders.loading import load_encoder
from rec_tag.encoders.windows import WindowedEncoder, Windows
from rec_tag.models.parts.pooling import fit_pooling
from rec_tag.testing.planted import FILLER, WORDS
from rec_tag.training.run import Run

SUBJECTS = sorted(WORDS - set(FILLER))[:4]
GREETING = " ".join(FILLER[:6])


@pytest.fixture(scope="module")
def encoder(tiny_bert):
    return WindowedEncoder(load_encoder(tiny_bert, 8), 5)  # Six words a window.


def fitted(encoder, texts, classes):
    labels = sparse.csr_array(np.eye(classes.max() + 1, dtype=np.float32)[classes])
    return fit_pooling(Run(), encoder, np.array(texts, object), labels, np.arange(len(texts)))


@pytest.mark.parametrize("template", ["{}", GREETING + " {}"])
def test_a_greeting_counts_for_less_than_the_post(template, encoder):
    rng = np.random.default_rng(0)
    classes = rng.integers(4, size=300)
    posts = [" ".join([SUBJECTS[label]] * 2 + list(rng.choice(FILLER, 4))) for label in classes]
    pooling, _ = fitted(encoder, list(map(template.format, posts)), classes)
    texts = np.array([f"{GREETING} {posts[0]}", posts[0], GREETING], object)
    both, alone, greeting = pooling(tf.constant(texts)).numpy()
    assert np.linalg.norm(both - alone) < np.linalg.norm(both - greeting) / 2
    np.testing.assert_allclose(pooling.encode_all(Run(), texts), [both, alone, greeting], atol=1e-5)


def test_a_training_texts_vector_owes_nothing_to_its_own_label(encoder):
    rng = np.random.default_rng(0)
    texts, classes = [" ".join(rng.choice(sorted(WORDS), 18)) for _ in range(40)], np.arange(40) % 2
    _, before = fitted(encoder, texts, classes)
    _, after = fitted(encoder, texts, np.append(1, classes[1:]))
    np.testing.assert_allclose(before[0], after[0], atol=1e-5)
    assert not np.allclose(before, after, atol=1e-5)


@pytest.mark.parametrize(("telling_windows", "attention"), [(1, 12), (5, 2)])
def test_attention_is_sharp_only_if_one_window_tells_the_class(
    telling_windows, attention, encoder, monkeypatch
):
    rng, classes = np.random.default_rng(0), np.arange(1000) % 5
    vectors = rng.normal(size=(1000, 5, 32)).astype(np.float32)
    for window in range(telling_windows):
        places = (rng.integers(5, size=1000) if telling_windows == 1 else window, classes)
        vectors[np.arange(1000), *places] += 4 / telling_windows

    def encode_all(self, context, texts):
        rows = np.array(texts, int)
        parts = vectors[rows].reshape(-1, 32), np.full(5 * len(rows), 6)
        return Windows(*map(tf.constant, (*parts, *np.divmod(np.arange(5 * len(rows)), 5))))

    monkeypatch.setattr(WindowedEncoder, "encode_all", encode_all)
    assert fitted(encoder, list(map(str, range(1000))), classes)[0].attention == attention


def test_the_probe_has_no_weights_for_a_label_of_one_text(encoder):
    classes = np.append(np.arange(20) % 2, 2)
    pooling, _ = fitted(encoder, sorted(WORDS)[:21], classes)
    assert pooling.probe.variable.shape[1] == 2
