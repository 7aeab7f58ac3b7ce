import numpy as np
from scipy import sparse

from rec_tag.models.tagging.tagger.episodes import episodes
from rec_tag.models.tagging.tagger.tagged_rows import TaggedRows

TAGS = np.repeat(np.arange(10), np.arange(30, 20, -1))
FOLD_OF = np.arange(len(TAGS)) % 5
LABELS = sparse.csr_array(np.eye(10, dtype=np.float32)[TAGS])
WHOLE = TaggedRows(None, np.arange(len(TAGS)), LABELS, keep_single=False)


def test_folds_are_ranked_by_the_others_until_there_are_enough_rows():
    planned = list(episodes(WHOLE, FOLD_OF, 120, False, np.random.default_rng(0)))
    assert [len(test) for *_, test in planned] == [51, 51, 18]
    for number, (train, masked, test) in enumerate(planned):
        assert set(FOLD_OF[test]) == {number} and not masked.any()
        np.testing.assert_array_equal(train.rows, np.flatnonzero(number != FOLD_OF))


def test_each_fold_hides_all_the_examples_of_other_tags():
    planned = list(episodes(WHOLE, FOLD_OF, 1000, True, np.random.default_rng(0)))
    assert sum(masked for _, masked, _ in planned).tolist() == [1] * 10
    for train, masked, _ in planned:
        np.testing.assert_array_equal(train.counts == 0, masked)
