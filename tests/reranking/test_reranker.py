from dataclasses import replace

import numpy as np
import pytest

from rec_tag.reranking.dataset import Examples, RerankerDataset, reranker_inputs
from rec_tag.reranking.reranker import fit_linear, linear_reranker, reranker
from rec_tag.reranking.training import log_loss, reranker_stage, softmax_loss
from rec_tag.training.run import Run


def lists(count, seed):
    """Of five candidates and a place of padding, the one with the highest feature 1 is right."""
    features = np.random.default_rng(seed).normal(size=(count, 6, 3)).astype(np.float32)
    present = np.tile(np.arange(6) < 5, (count, 1))
    targets = np.arange(6) == features[:, :5, 1].argmax(axis=1)[:, None]
    return Examples(features, np.zeros((count, 6), np.float32), present, targets)


def accuracy(net, examples):
    logits = net(reranker_inputs(*examples[:3])).numpy()[:, :5]
    return np.mean(logits.argmax(axis=1) == examples.targets.argmax(axis=1))


@pytest.fixture(scope="module", params=[log_loss, softmax_loss])
def net(request):
    train, valid = (RerankerDataset([lists(300, seed)]) for seed in (0, 1))
    stage = reranker_stage(train, lambda: valid, request.param, units=16)
    return Run().train(replace(stage, epochs=6))


def test_the_net_learns_which_feature_counts(net):
    assert accuracy(net, lists(200, 2)) > 0.75


def test_neither_padding_nor_other_rows_change_a_score(net):
    features, priors, present, _ = lists(4, 2)
    together = net(reranker_inputs(features, priors, present))[0, :5]
    alone = net(reranker_inputs(features[:1, :5], priors[:1, :5], present[:1, :5]))[0]
    np.testing.assert_allclose(alone, together, atol=1e-5)


def test_a_value_beyond_the_training_range_counts_as_its_edge(net):
    features, priors, present, _ = lists(1, 2)
    far, farther = (net(reranker_inputs(features * k, priors, present)) for k in (1e4, 1e6))
    np.testing.assert_allclose(far, farther, atol=1e-5)


def test_an_untrained_net_gives_the_priors():
    examples = lists(5, 0)._replace(priors=np.arange(30, dtype=np.float32).reshape(5, 6))
    untrained = reranker(RerankerDataset([examples]).statistics(), 8)
    np.testing.assert_array_equal(untrained(reranker_inputs(*examples[:3])), examples.priors)


def test_the_linear_form_learns_from_a_few_rows():
    train = RerankerDataset([lists(30, 0)])
    assert accuracy(linear_reranker(train.statistics(), fit_linear(train)), lists(200, 2)) > 0.7


def test_the_linear_form_keeps_good_priors_unless_strong_features_replace_them():
    def with_priors(examples):
        noise = np.random.default_rng(3).normal(size=examples.features.shape).astype(np.float32)
        return examples._replace(features=noise, priors=3 * examples.features[..., 1])

    train, test = RerankerDataset([with_priors(lists(30, 0))]), with_priors(lists(200, 2))
    kept, replaced = (
        accuracy(linear_reranker(train.statistics(), fit_linear(train, strong)), test)
        for strong in (None, [0])
    )
    assert kept > 0.9 and replaced < 0.4
