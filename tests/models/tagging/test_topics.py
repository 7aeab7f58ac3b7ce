import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

from rec_tag.models.tagging.tlstm.topics import ITERATIONS, TopicMix, fit_topics


@pytest.fixture(scope="module")
def counts():
    """Text n draws on ten words of topic n % 6, and a little on all. Word 60 is everywhere."""
    rates = np.kron(np.eye(6), np.ones(10))[np.arange(300) % 6] + 0.01
    drawn = np.random.default_rng(0).poisson(rates)
    return sparse.csr_array(np.c_[drawn, np.ones(300)])


def infer(weights, dense):
    return TopicMix(weights)(tf.sparse.from_dense(tf.cast(dense, tf.float32))).numpy()


def test_inference_equals_the_librarys(counts):
    lda = LatentDirichletAllocation(8, max_iter=3, random_state=0).fit(counts)
    texts = np.r_[counts[:30].toarray(), counts[:5].toarray() + counts[1:6], np.zeros((1, 61))]
    found = infer(lda.exp_dirichlet_component_.T, texts)
    np.testing.assert_allclose(found, lda.transform(texts), atol=0.02)  # It runs to convergence.
    lda.set_params(max_doc_update_iter=ITERATIONS, mean_change_tol=0)
    np.testing.assert_allclose(found, lda.transform(texts), atol=1e-5)


def test_texts_on_one_subject_get_like_mixes(counts):
    mixes = infer(fit_topics(counts, 12, np.random.default_rng(0)), counts.toarray())
    alike = np.arange(300)[:, None] % 6 == np.arange(300) % 6
    assert (mixes @ mixes.T)[alike].mean() > 3 * (mixes @ mixes.T)[~alike].mean()


def test_stop_words_say_nothing(counts):
    weights = fit_topics(counts, 4, np.random.default_rng(0))
    assert infer(weights, np.eye(61)[[60]] * 9) == pytest.approx(0.25)
    only_stop_words = fit_topics(sparse.csr_array(np.ones((3, 2))), 4, np.random.default_rng(0))
    assert infer(only_stop_words, np.ones((1, 2))) == pytest.approx(0.25)
