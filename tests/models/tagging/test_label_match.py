import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.models.tagging.tagger.index import TrainingIndex
from rec_tag.models.tagging.tagger.retrievers.base import CandidateTags, Query
from rec_tag.models.tagging.tagger.retrievers.label_match import _Phrases
from rec_tag.text.words import Words

NAMES = ["egg", "egg-white", "white egg", "one two three four five", "?!"]
TEXTS_AND_TIMES = {  # In the text, and in its title.
    "Egg whites\nwhip an egg white": ([2, 2, 0, 0, 0], [1, 1, 0, 0, 0]),
    "a white\negg": ([1, 0, 1, 0, 0], [0, 0, 0, 0, 0]),
    "white: one two three": ([0, 0, 0, 0, 0], [0, 0, 0, 0, 0]),  # No name runs on from the last.
    "": ([0, 0, 0, 0, 0], [0, 0, 0, 0, 0]),
    "four ?! one two three four egg": ([1, 0, 0, 1, 0], [1, 0, 0, 1, 0]),
}


def test_whole_names_are_counted_in_each_text_and_in_its_title():
    texts = np.array(list(TEXTS_AND_TIMES), object)
    phrases = _Phrases(TrainingIndex(texts, sparse.eye_array(5, format="csr"), None, None), NAMES)
    query = Query(Words(tf.constant(texts)), None, tf.fill([5], -1), None)
    tags = tf.tile([tf.range(5)], [5, 1])
    features = phrases.features(query, CandidateTags(tags, tf.zeros([5, 5]), tf.ones([5, 5]), None))
    times = np.expm1(features[:: len(features) // 2]).transpose(1, 0, 2)
    np.testing.assert_allclose(times, list(TEXTS_AND_TIMES.values()), atol=1e-5)
