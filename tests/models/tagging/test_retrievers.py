import numpy as np
import tensorflow as tf
from scipy import sparse
from sklearn.linear_model import Ridge

from rec_tag.models.tagging.tagger.index import TrainingIndex
from rec_tag.models.tagging.tagger.retrievers import centroids, ridge
from rec_tag.models.tagging.tagger.retrievers.base import CandidateTags, Query
from rec_tag.models.tagging.tagger.tagged_rows import TaggedRows
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.sparse import CooBatch
from rec_tag.training.run import Run


def tagged_rows(terms, vectors, labels, rows=None, weights=None, keep_single=False):
    size = len(labels)
    rows = np.arange(size) if rows is None else rows
    terms, labels = (sparse.csr_array(np.float32(each)) for each in (terms, labels))
    weights = np.float32(weights or [1] * size)
    index = TrainingIndex(None, weights, None, terms, None, np.float32(vectors), None)
    return TaggedRows(index, rows, labels[rows], keep_single)


def test_a_pair_needs_two_texts_or_a_common_one():
    terms, labels = [[1, 1, 0], [1, 1, 0], [0, 0, 1]], [[1, 1, 0], [1, 0, 0], [0, 0, 1]]

    def pairs(**options):
        return tagged_rows(terms, np.zeros((3, 0)), labels, **options).pairs.toarray().tolist()

    assert pairs() == [[2, 0, 0], [2, 0, 0], [0, 0, 0]]
    assert pairs(weights=[1, 1, 2]) == [[2, 0, 0], [2, 0, 0], [0, 0, 2]]
    assert pairs(keep_single=True) == [[2, 1, 0], [2, 1, 0], [0, 0, 1]]


def test_a_rare_tag_is_given_the_nearest_texts_until_it_has_three():
    angles = np.array([0, 0.1, 0.3, 1, 1.2])
    vectors = np.column_stack([np.cos(angles), np.sin(angles)])
    labels = np.array([[1, 0, 0, 0, 0], [0, 0, 0, 1, 1], [0, 1, 0, 0, 0], [0, 0, 0, 0, 0]]).T
    padded = tagged_rows(np.ones((5, 1)), vectors, labels).padded_labels.toarray().T.tolist()
    assert padded == [[1, 1, 1, 0, 0], [0, 0, 1, 1, 1], [1, 1, 1, 0, 0], [0, 0, 0, 0, 0]]


def test_a_rare_tag_has_a_vector_only_if_most_texts_have_no_other():
    def has_vector(counts):
        labels = np.repeat(np.eye(len(counts)), counts, axis=0)
        return tagged_rows(labels, labels, labels).has_vector.tolist()

    assert has_vector([50, 10, 9, 1, 0]) == [True, True, False, False, False]
    assert has_vector([5, 5, 4, 1, 0]) == [True, True, True, False, False]


def test_the_ridge_of_a_fold_is_scikit_learns_where_every_pair_has_a_weight():
    rng = np.random.default_rng(0)
    terms, vectors = rng.random((60, 7), np.float32), rng.normal(0, 0.3, (60, 4))
    terms[:, 0], labels = 1, rng.random((60, 3)) < 0.4
    train = tagged_rows(terms, vectors, labels, rows=np.arange(5, 60))
    retriever = ridge.Ridge(Run(), train.index)
    query = Query(None, CooBatch.of(tf.sparse.from_dense(terms[:5])), train.index.vectors[:5])
    (output,) = retriever.fit(Run(), train)(query)
    scores, _ = output.features(CandidateTags(tf.tile([tf.range(3)], [5, 1]), None, None))

    features, targets = np.hstack([terms, retriever.features]), labels[5:] - labels[5:].mean(0)
    library = Ridge(ridge.ALPHA, fit_intercept=False).fit(features[5:], targets)
    expected = library.predict(features[:5] - features[5:].mean(0)) + labels[5:].mean(0)
    np.testing.assert_allclose(scores, expected, atol=2e-3)


def test_nearest_rows_are_found_across_scans(monkeypatch):
    monkeypatch.setattr(centroids, "ROWS_PER_SCAN", 7)
    vectors = np.random.default_rng(0).random((30, 4), np.float32)
    rows, _ = centroids.nearest(tf.constant(vectors[:3]), FrozenArray(vectors), 5)
    np.testing.assert_array_equal(rows, np.argsort(-vectors[:3] @ vectors.T)[:, :5])
