import numpy as np
import tensorflow as tf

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
    phrases, expected = _Phrases(NAMES), np.array([*TEXTS_AND_TIMES.values()]).transpose(1, 0, 2)
    times = phrases.times(Words(tf.constant(texts)), tf.tile([tf.range(5)], [5, 1]))
    np.testing.assert_array_equal(times, expected)
    present = [each.toarray()[:, phrases.matcher.phrase_of] for each in phrases.presence(texts)]
    np.testing.assert_array_equal(present, expected > 0)
