import pytest

import rec_tag
from rec_tag.registry import entries
from tests.quick import VARIANTS, quick_options

BUILT_IN = [entry.name for entry in entries() if entry.built_in]


@pytest.mark.parametrize(
    "spec", [*BUILT_IN, *(pytest.param(spec, marks=pytest.mark.slow) for spec in VARIANTS)]
)
def test_shared_suite(spec, tiny_bert):
    name, options = quick_options(spec, tiny_bert)
    rec_tag.testing.check_model(name, **options)
