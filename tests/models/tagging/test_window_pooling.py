from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from rec_tag.data.read_options import ReadOptions
from rec_tag.encoders.loading import load_encoder
from rec_tag.encoders.windows import WindowedEncoder
from rec_tag.models.tagging.tagger.index import TrainingIndex
from rec_tag.models.tagging.tagger.retrievers import kernel_ridge
from rec_tag.models.tagging.tagger.window_pooling import fit_pooling
from rec_tag.tasks import TASKS
from rec_tag.testing.planted import FILLER, WORDS
from rec_tag.text.tfidf import Terms
from rec_tag.training.run import Run

SUBJECTS = [word for word in WORDS if word not in FILLER][:4]
GREETING = " ".join(FILLER[:6])


@pytest.fixture(scope="module")
def encoder(tiny_bert):
    return WindowedEncoder(load_encoder(tiny_bert, 8), 5)  # Six words a window.


@pytest.fixture(autouse=True)
def words_say_nothing(monkeypatch):
    """Or the words alone would give every tag, and no window would add anything."""
    monkeypatch.setattr(kernel_ridge, "TERMS", (Terms(ngrams=(1, 1), max_words=1, scale=0.01),))


def fitted(encoder, template):
    rng = np.random.default_rng(0)
    tags = rng.choice(SUBJECTS, 600)
    posts = [" ".join([tag] * 2 + list(rng.choice(FILLER, 4))) for tag in tags]
    table = pd.DataFrame({"text": list(map(template.format, posts)), "tags": tags})
    return fit_pooling(
        Run(), encoder, TrainingIndex.of(TASKS["tagging"].read(table, ReadOptions()))
    )


def test_later_windows_are_read_only_if_they_help(encoder):
    assert fitted(encoder, f"{{}} {GREETING} {GREETING}").encoder.max_windows == 1
    assert fitted(encoder, f"{GREETING} {GREETING} {{}}").encoder.max_windows >= 3


def test_a_greeting_counts_for_less_than_the_post(encoder):
    pooling = fitted(encoder, f"{GREETING} {{}}")
    post = " ".join([SUBJECTS[0]] * 2 + list(FILLER[6:10]))
    texts = np.array([f"{GREETING} {post}", post, GREETING], object)
    both, alone, greeting = pooling(tf.constant(texts)).numpy()
    assert np.linalg.norm(both - alone) < np.linalg.norm(both - greeting) / 2
    np.testing.assert_allclose(pooling.encode_all(Run(), texts), [both, alone, greeting], atol=1e-5)


def test_short_training_texts_leave_every_window_in_use(encoder):
    assert fitted(replace(encoder, max_windows=9), "{}").encoder.max_windows == 9
