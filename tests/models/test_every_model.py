import pytest

import rec_tag
from rec_tag.registry import entries, lookup
from tests.quick import ESSENTIAL, SLOW, VARIANTS, quick_options

QUICK = [entry.name for entry in entries() if entry.built_in and entry.name not in SLOW]
LATER = [
    pytest.param(spec, marks=[pytest.mark.slow, *[pytest.mark.essential] * (spec in ESSENTIAL)])
    for spec in [*sorted(SLOW), *VARIANTS]
]


@pytest.mark.parametrize("spec", [*QUICK, *LATER])
def test_shared_suite(spec, tiny_bert):
    name, options = quick_options(spec, tiny_bert)
    rec_tag.testing.check_model(name, **options)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["classifier", "tagger"])
def test_shared_suite_with_the_real_default_encoder(name):
    rec_tag.testing.check_model(name, encoder=lookup(name).configure({}).encoder)
