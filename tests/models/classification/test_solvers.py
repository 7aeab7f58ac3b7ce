import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import BernoulliNB, MultinomialNB
from sklearn.svm import LinearSVC

from rec_tag import ops
from rec_tag.data.text_samples import classification_sample
from rec_tag.models.classification import shortlist_svm, solvers
from rec_tag.models.parts.linear_map import LinearLayer, LinearMap

BRIEFS = classification_sample(600)
MATRIX = csr_array(TfidfVectorizer().fit_transform(BRIEFS["text"]))
CLASSES = np.unique(BRIEFS["label"], return_inverse=True)[1]
WEIGHTS = np.linspace(0.5, 2, CLASSES.max() + 1)
TRAIN, TEST = slice(300), slice(300, None)


@pytest.mark.parametrize("dense_classes", [0, 500])
@pytest.mark.parametrize("library", [MultinomialNB, BernoulliNB])
def test_weighted_naive_bayes_agrees_with_scikit_learn(library, dense_classes, monkeypatch):
    monkeypatch.setattr(solvers, "MAX_DENSE_CLASSES", dense_classes)
    bernoulli = library is BernoulliNB
    matrix = MATRIX.sign() if bernoulli else MATRIX
    model = library(alpha=0.1).fit(matrix[TRAIN], CLASSES[TRAIN], WEIGHTS[CLASSES[TRAIN]])
    fitted = solvers.naive_bayes(matrix[TRAIN], CLASSES[TRAIN], WEIGHTS, 0.1, bernoulli)
    assert isinstance(fitted.weights, np.ndarray) == bool(dense_classes)
    expected = model.predict_proba(matrix[TEST])
    np.testing.assert_allclose(softmax(fitted.scores(matrix[TEST]), 1), expected, atol=1e-4)

    # The same from a checkpoint, in the graph.
    layer = LinearLayer(LinearMap.from_arrays(fitted.to_arrays("terms"), "terms"))
    batch = ops.CsrMatrix(matrix)[np.arange(300, 600)].to_sparse_tensor(matrix.shape[1])
    np.testing.assert_allclose(softmax(layer(batch), 1), expected, atol=1e-4)


def test_a_weighted_svm_agrees_with_scikit_learn():
    model = LinearSVC(class_weight=dict(enumerate(WEIGHTS))).fit(MATRIX[TRAIN], CLASSES[TRAIN])
    found = solvers.svm(MATRIX[TRAIN], CLASSES[TRAIN], WEIGHTS).scores(MATRIX[TEST])
    np.testing.assert_allclose(found, model.decision_function(MATRIX[TEST]), atol=0.02)


def test_weighted_ridge_agrees_with_scikit_learn():
    features = MATRIX.toarray()
    model = Ridge(0.3).fit(features, np.eye(len(WEIGHTS))[CLASSES], WEIGHTS[CLASSES])
    found = solvers.ridge(features, CLASSES, WEIGHTS, 0.3).scores(features)
    np.testing.assert_allclose(found, model.predict(features), atol=1e-4)


def test_the_shortlist_svm_is_sparse_and_as_accurate(monkeypatch):
    ones = np.ones(len(WEIGHTS) + 1)  # The last class has no row.
    exact = solvers.svm(MATRIX[TRAIN], CLASSES[TRAIN], ones)
    monkeypatch.setattr(solvers, "MAX_DENSE_CLASSES", 0)
    for name, count in (
        ("ROWS_PER_CLASS", 20),
        ("CLASSES_PER_ROW", 2),
        ("RANDOM_CLASSES_PER_ROW", 1),
    ):
        monkeypatch.setattr(shortlist_svm, name, count)
    whole = solvers.svm(MATRIX[TRAIN], CLASSES[TRAIN], ones)
    monkeypatch.setattr(shortlist_svm, "ENTRIES_PER_SOLVE", 1000)
    in_blocks = solvers.svm(MATRIX[TRAIN], CLASSES[TRAIN], ones)
    assert whole.weights.nnz <= MATRIX[TRAIN].nnz
    scores = [fitted.scores(MATRIX[TEST])[:, :-1] for fitted in (exact, whole, in_blocks)]
    np.testing.assert_allclose(scores[1], scores[2], atol=0.03)
    accuracies = [np.mean(each.argmax(1) == CLASSES[TEST]) for each in scores]
    assert accuracies[1] > accuracies[0] - 0.03 > 0.5
