import numpy as np
import pytest
import tensorflow as tf

from rec_tag.models.tagging.itag.beam_search import beam_search

# The probabilities of tags 0, 1, 2 and the end: after each tag, and then at the start.
FORK = [[0, 0.3, 0.3, 0.4], [0, 0, 0.9, 0.1], [0, 0, 0, 1], [0.55, 0.45, 0, 0]]
ALL = [[0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [1, 0, 0, 0]]
SILENT = [[0, 0, 0, 1]] * 3 + [[0, 0.001, 0, 0.999]]


def search(tables, width, most=3):
    def step(last, state):
        return tf.gather(tf.constant(tables, tf.float32), last % 4, batch_dims=1), state

    chosen, marginals = beam_search(step, tf.zeros([len(tables), 1]), 3, width, most)
    return [np.flatnonzero(row).tolist() for row in chosen], marginals.numpy()


def test_a_beam_finds_what_greedy_search_misses():
    assert search([FORK], width=1)[0][0][0] == 0
    assert search([FORK], width=3)[0] == [[1, 2]]


def test_chances_are_exact_when_the_beam_holds_every_sequence():
    second = 0.45 + 0.55 * 0.3
    [marginals] = search([FORK], width=3)[1]
    assert marginals == pytest.approx([0.55, second, 0.55 * 0.3 + second * 0.9])


def test_each_row_stops_by_itself_but_not_before_one_tag():
    assert search([ALL, SILENT, FORK], width=3)[0] == [[0, 1, 2], [1], [1, 2]]


def test_a_sequence_is_cut_at_the_most_tags():
    assert search([ALL], width=1, most=2)[0] == [[0, 1]]
