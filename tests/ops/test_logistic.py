import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from rec_tag.ops.logistic import fit_logits, logistic_loss, softmax_loss

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(300, 4))
TRUTH = FEATURES @ [1, -2, 0, 0.5] + RNG.logistic(size=300) > 0
WEIGHTS = RNG.uniform(0.5, 2, 300)
REFERENCE = LogisticRegression(fit_intercept=False, tol=1e-9).fit(FEATURES, TRUTH, WEIGHTS)


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("preconditioner", [None, np.triu(np.ones((4, 4)))])
def test_logistic_regression_is_scikit_learns(form, preconditioner):
    loss = logistic_loss(TRUTH, WEIGHTS)
    found = fit_logits(form(FEATURES), loss, preconditioner=preconditioner)
    np.testing.assert_allclose(found, REFERENCE.coef_[0], atol=2e-3)


def test_a_softmax_over_pairs_is_logistic_regression():
    pairs = np.stack([FEATURES, np.zeros_like(FEATURES)], 1).reshape(-1, 4)
    targets = (np.column_stack([TRUTH, ~TRUTH]) * WEIGHTS[:, None]).ravel()
    found = fit_logits(pairs, softmax_loss(targets, np.full(300, 2)))
    np.testing.assert_allclose(found, REFERENCE.coef_[0], atol=1e-3)


def test_offsets_priors_and_bounds():
    ones, loss = np.ones((4, 1)), logistic_loss(np.array([True, True, True, False]))
    assert fit_logits(ones, loss, penalty=0, offsets=1) == pytest.approx(np.log(3) - 1, abs=1e-3)
    assert fit_logits(ones, loss, penalty=1e6, prior=5) == pytest.approx(5, abs=1e-3)
    assert fit_logits(ones, loss, bounds=[(2, None)]) == 2


def test_without_rows_the_weights_stay_at_their_prior():
    loss = softmax_loss(np.zeros(0), np.zeros(0, int))
    assert fit_logits(np.zeros((0, 2)), loss, prior=np.array([1, 2])).tolist() == [1, 2]
