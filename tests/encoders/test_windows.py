import numpy as np
import pytest
import tensorflow as tf

from rec_tag.encoders import Encoder, Windows, optional_windowed_encoder
from rec_tag.training.run import Run

WORDS = ["the", "a", "about", "with", "today", "again", "some", "very", "and", "of"]
LONG = np.random.default_rng(0).choice(WORDS, 700).tolist()
TEXTS = [" ".join(LONG[:130]), "", " ".join(LONG[:62]), " " * 3000 + "today", " ".join(LONG)]


@pytest.fixture
def windowed(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setenv("REC_TAG_CACHE", str(tmp_path))
    return optional_windowed_encoder(tiny_bert, 512, TEXTS)


def test_each_window_is_encoded_as_a_text_of_its_own(windowed):
    windows = windowed(tf.constant(TEXTS))
    assert windows.lengths.numpy().tolist() == [62, 62, 6, 0, 62, 1, *[62] * 9]
    assert windows.positions.numpy().tolist() == [0, 1, 2, 0, 0, 0, *range(9)]
    assert np.bincount(windows.rows).tolist() == [3, 1, 1, 1, 9]
    assert windowed.count_windows(TEXTS).tolist() == [3, 1, 1, 1, 9]
    pieces = [" ".join(LONG[:130][start : start + 62]) for start in (0, 62, 124)]
    alone = windowed.encoder.encode_all([*pieces, "", pieces[0], "today"])
    np.testing.assert_allclose(windows.vectors[:6], alone, atol=1e-5)


def test_the_cache_gives_the_same_and_encodes_only_new_windows(windowed, monkeypatch):
    expected = windowed(tf.constant(TEXTS))
    Run().vectors(windowed.encoder, TEXTS)
    sizes, encode = [], Encoder.encode_tokens
    monkeypatch.delattr(Encoder, "encode_all")  # The first windows are there already.
    monkeypatch.setattr(
        Encoder, "encode_tokens", lambda self, ids: sizes.append(ids.shape[0]) or encode(self, ids)
    )
    type(windowed)(windowed.encoder, 2).encode_all(Run(), TEXTS)
    for found, wanted in zip(windowed.encode_all(Run(), TEXTS), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)
    assert sizes == [2, 8]


def test_a_mean_weighs_windows_by_length_and_logit():
    parts = [[1.0], [5.0], [7.0]], [3, 1, 0], [0, 0, 1], [0, 1, 0]
    windows = Windows(*map(tf.constant, parts))
    np.testing.assert_allclose(windows.mean(), [[2], [7]], 1e-6)
    np.testing.assert_allclose(windows.mean(tf.math.log([1.0, 3, 9])), [[3], [7]], 1e-6)


@pytest.mark.parametrize(("limit", "read", "share"), [(16, 14, 60), (64, 62, 40), (512, 558, 20)])
def test_the_share_of_truncated_texts_is_reported(tiny_bert, limit, read, share, caplog):
    with caplog.at_level("INFO", "rec_tag"):
        optional_windowed_encoder(tiny_bert, limit, TEXTS).report_truncation(TEXTS, "Read more.")
    assert f"{read} tokens, which truncates {share}.0% of the texts. Read more." in caplog.text
