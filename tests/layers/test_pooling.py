import keras
import numpy as np
import pytest

from rec_tag.layers.pooling import LocalMaxPooling, MaxOverTime
from rec_tag.models.classification.han.sentence_batching import AllSentences, ByDocument

STATES = np.array([[-3, -1, -2, 9, 9], [1, 2, 3, 4, 5], [9] * 5], np.float32)[..., None]
PRESENT = np.arange(5) < np.array([[3], [5], [0]])


def test_max_over_time_ignores_padding():
    assert MaxOverTime()(STATES, PRESENT).numpy().tolist() == [[-1], [5], [0]]


def test_local_pooling_starts_at_the_first_token_and_keeps_the_last():
    pooled, present = LocalMaxPooling(2)(STATES, PRESENT)
    assert pooled.numpy()[..., 0].tolist() == [[-1, -2, 0], [2, 4, 5], [0, 0, 0]]
    assert present.numpy().sum(1).tolist() == [2, 3, 0]


def test_local_pooling_of_an_image_takes_squares():
    image = np.arange(9, dtype=np.float32).reshape(1, 3, 3, 1)
    pooled, _ = LocalMaxPooling(2)(image, np.ones((1, 3), bool))
    assert pooled.numpy()[0, ..., 0].tolist() == [[4, 5], [7, 8]]


def test_sentences_go_back_to_their_documents():
    sentences = AllSentences()(STATES, PRESENT)
    assert sentences.numpy().ravel().tolist() == [-3, -1, -2, 1, 2, 3, 4, 5]
    np.testing.assert_array_equal(ByDocument()(sentences, PRESENT), STATES * PRESENT[..., None])


# Keras's own variables set this off as they are saved.
@pytest.mark.filterwarnings("ignore:__array__ implementation")
def test_the_layers_are_saved_and_loaded(tmp_path):
    inputs = [keras.Input((None, 1)), keras.Input((None,), dtype="bool")]
    states = ByDocument()(AllSentences()(*inputs), inputs[1])
    net = keras.Model(inputs, MaxOverTime()(*LocalMaxPooling(3)(states, inputs[1])))
    net.save(tmp_path / "net.keras")
    loaded = keras.saving.load_model(tmp_path / "net.keras")
    assert loaded([STATES, PRESENT]).numpy().tolist() == [[-1], [5], [0]]
