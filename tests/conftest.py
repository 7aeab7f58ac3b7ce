import os
from functools import cache

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
if "PYTEST_XDIST_WORKER" in os.environ:  # The workers already use all the cores.
    for name in ("TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(name, "1")

import rec_tag
from rec_tag.ops.optimising import unoptimised
from rec_tag.testing.planted import WORDS
from rec_tag.testing.tiny_bert import write_tiny_bert
from tests.quick import quick_options


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REC_TAG_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def unoptimised_graphs():
    """Tests call a graph too seldom to gain. Commands and Serving's loader still optimise it."""
    with unoptimised():
        yield


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """The folder of a random BERT that knows the planted data's words."""
    return str(write_tiny_bert(tmp_path_factory.mktemp("bert"), WORDS))


@pytest.fixture(scope="session")
def trained(tiny_bert):
    """`trained(spec)` is that model, trained once on the planted data. Don't change it."""
    from rec_tag.registry import lookup
    from rec_tag.testing.planted import planted

    @cache
    def model(spec):
        name, options = quick_options(spec, tiny_bert)
        return rec_tag.fit(name, planted(lookup(name).task).train, verbose=False, **options)

    return model
