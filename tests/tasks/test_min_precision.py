import numpy as np
import pytest

from rec_tag.tasks.tagging.min_precision import precise_threshold


def rows(overconfidence):
    """One tag a row, right with a chance of its score less that."""
    rng = np.random.default_rng(0)
    scores = rng.random((len(overconfidence), 1))
    return scores, rng.random(scores.shape) < scores - overconfidence[:, None], np.ones(len(scores))


@pytest.mark.parametrize(
    ("by_quarter", "expected"),
    [
        # The precision above t is (1 + t) / 2, less the overconfidence.
        ([0.05, 0.05, 0.05, 0.05], 0.5),
        ([0, 0, 0, 0.2], 0.8),
        ([0.2, 0, 0, 0], 0.5),
    ],
)
def test_the_last_rows_set_the_threshold_only_if_they_are_harder(by_quarter, expected):
    threshold = precise_threshold(*rows(np.repeat(by_quarter, 10_000)), 0.7)
    assert threshold == pytest.approx(expected, abs=0.03)
