import numpy as np
import tensorflow as tf

from rec_tag.reranking.fusion import RankedList, fuse, hard_ranks, soft_ranks


def soft_points(ids, scores):
    ranked = RankedList(tf.constant([ids]), soft_ranks(tf.constant([scores])), depth=50)
    return fuse([ranked]).dense(3).numpy()[0]


def test_lists_add_up_by_weight_and_padding_takes_no_rank():
    first, second = tf.constant([[2, -1, 0], [-1, -1, -1]]), tf.constant([[0], [1]])
    lists = [RankedList(first, hard_ranks(first)), RankedList(second, tf.zeros(1), weight=0.5)]
    expected = [[1 / 6 + 0.5 / 5, 0, 1 / 5], [0, 0.5 / 5, 0]]
    np.testing.assert_allclose(fuse(lists).dense(3), expected, atol=1e-6)


def test_clear_soft_ranks_give_reciprocal_points():
    expected = 1 / np.array([6, 7, 5]) - 1 / 55
    np.testing.assert_allclose(soft_points([2, 0, 1, -1], [0.9, 0.5, 0.1, 0]), expected, atol=1e-5)


def test_rounding_that_swaps_two_ids_changes_next_to_nothing():
    scores = [0.500001, 0.5, 0.1]
    swapped = soft_points([1, 0, 2], scores)
    np.testing.assert_allclose(soft_points([0, 1, 2], scores), swapped, atol=1e-5)
