import numpy as np
import pytest
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize

from rec_tag.models.parts.kernel import KernelFeatures, KernelLayer
from rec_tag.models.parts.ridge import fit_ridge, leave_one_out_errors

RNG = np.random.default_rng(0)
VECTORS = RNG.normal(3, 1, size=(60, 32)).astype(np.float32)
TARGETS = (RNG.random((60, 3)) < 0.3).astype(np.float32)


@pytest.mark.parametrize("rows", [20, 60], ids=["dual", "primal"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_ridge_is_scikit_learns(rows, form):
    weights = np.linspace(0.5, 3, rows, dtype=np.float32)
    fitted = fit_ridge(VECTORS[:rows], form(TARGETS[:rows]), 2, weights)
    expected = Ridge(2).fit(VECTORS[:rows], TARGETS[:rows], weights).predict(VECTORS)
    np.testing.assert_allclose(fitted.scores(VECTORS), expected, atol=1e-3)


def test_leaving_one_out_is_fitting_without_it():
    errors = leave_one_out_errors(VECTORS @ VECTORS.T, TARGETS, 5)
    without = KernelRidge(alpha=5).fit(VECTORS[1:], TARGETS[1:])
    np.testing.assert_allclose(errors[:1], TARGETS[:1] - without.predict(VECTORS[:1]), atol=1e-3)


def test_the_features_approximate_the_arc_cosine_kernel():
    kernel = KernelFeatures.fit(VECTORS, RNG)
    features, units = kernel.matrix(VECTORS), normalize(VECTORS - kernel.mean.all)
    cosines = np.clip(units @ units.T, -1, 1)
    sizes = 2 / np.pi * (np.sqrt(1 - cosines**2) + cosines * np.arcsin(cosines) - 1)
    np.testing.assert_allclose(features @ features.T, cosines / 2 + 2 * sizes, atol=0.08)


def test_the_directions_owe_nothing_to_the_texts():
    first, second = (KernelFeatures.fit(v, np.random.default_rng(1)) for v in np.split(VECTORS, 2))
    np.testing.assert_array_equal(first.directions.all, second.directions.all)


def test_the_layer_gives_the_scores_of_the_fit_even_with_duplicates():
    vectors, targets = np.tile(VECTORS, (5, 1)), np.tile(TARGETS, (5, 1))
    kernel = KernelFeatures.fit(vectors, RNG)
    fitted = fit_ridge(kernel.matrix(vectors), targets, 0.3)
    found = KernelLayer(kernel, fitted.weights, fitted.bias)(vectors)
    np.testing.assert_allclose(found, fitted.scores(kernel.matrix(vectors)), atol=1e-3)
    assert np.abs(found - targets).max() < 0.2
