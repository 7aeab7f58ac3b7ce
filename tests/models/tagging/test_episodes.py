import numpy as np
import pytest
from scipy import sparse

from rec_tag.models.tagging.tagger.episodes import episodes, is_balanced
from rec_tag.models.tagging.tagger.index import TrainingIndex

RNG = np.random.default_rng(0)


def index_of(tags):
    size = len(tags)
    labels = sparse.csr_array((np.ones(size, np.float32), (np.arange(size), tags)))
    return TrainingIndex(np.arange(size).astype(str), labels, np.ones(size), np.zeros((size, 0)))


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        (np.full(60, 2), True),
        (RNG.binomial(10, 0.9, 77), True),  # Ten rows a tag, less the validation rows.
        (np.append(np.full(200, 2), [3, 40, 90]), True),
        (np.full(4, 500), False),
        (RNG.poisson(10, 300), False),
        (np.minimum(RNG.zipf(2, 1000), 1000), False),
    ],
)
def test_counts_that_were_made_equal_are_told_from_natural_ones(counts, expected):
    assert is_balanced(counts) == expected


def test_with_two_rows_a_tag_a_count_says_nothing_of_the_answer():
    index = index_of(RNG.permutation(60) % 30)
    first, second = episodes(index, 1000, False, RNG)
    assert sorted([*first.rows, *second.rows]) == list(range(60))
    for part, _, rows, left_out_rows in (first, second):
        assert (part.counts == 1).all() and (left_out_rows == -1).all()
        assert not set(part.texts) & set(index.texts[rows])


def test_masked_tags_lose_every_example_and_a_text_is_still_left_out():
    index = index_of(np.repeat(np.arange(10), np.arange(30, 20, -1)))
    planned = list(episodes(index, 10_000, True, RNG))
    assert len(planned) == 4
    for part, masked, rows, left_out_rows in planned:
        np.testing.assert_array_equal(part.counts, index.counts * ~masked)
        inside = left_out_rows >= 0
        assert masked.sum() == 2
        np.testing.assert_array_equal(part.texts[left_out_rows[inside]], index.texts[rows[inside]])
        assert not set(part.texts) & set(index.texts[rows[~inside]])
