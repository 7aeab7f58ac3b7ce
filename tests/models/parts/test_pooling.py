import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse

from rec_tag.encoders.loading import load_encoder
from rec_tag.encoders.windows import WindowedEncoder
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


def test_the_probe_has_no_weights_for_a_label_of_one_text(encoder):
    classes = np.append(np.arange(20) % 2, 2)
    pooling, _ = fitted(encoder, sorted(WORDS)[:21], classes)
    assert pooling.probe.variable.shape[1] == 2
