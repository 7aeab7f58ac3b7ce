import numpy as np
import tensorflow as tf

from rec_tag.models.tagging.tagger.fusion import fuse
from rec_tag.models.tagging.tagger.retrievers.base import Proposals


def points(tags, scores):
    proposals = Proposals(tf.constant([tags]), tf.constant([scores]))
    return fuse([proposals], tf.zeros([0], tf.int32)).dense(3).numpy()[0]


def test_clear_ranks_give_reciprocal_points():
    expected = 1 / np.array([6, 7, 5]) - 1 / 55
    np.testing.assert_allclose(points([2, 0, 1, -1], [0.9, 0.5, 0.1, 0]), expected, atol=1e-5)


def test_rounding_that_swaps_two_tags_changes_next_to_nothing():
    scores = [0.500001, 0.5, 0.1]
    np.testing.assert_allclose(points([0, 1, 2], scores), points([1, 0, 2], scores), atol=1e-5)
