from contextlib import ExitStack
from functools import cache

import pytest

import rec_tag
from rec_tag.tasks.click.catalogue.state import restored
from tests.quick import quick_options
from tests.tasks.click.news import ITEMS, TRAIN


@pytest.fixture(scope="session")
def news_models(tiny_bert):
    @cache
    def model(spec):
        name, options = quick_options(spec, tiny_bert)
        return rec_tag.fit(name, TRAIN, items=ITEMS, verbose=False, **options)

    return model


@pytest.fixture
def news(news_models):
    """`news(spec)` has learned from `news.TRAIN`. What a test refreshes is undone after it."""
    with ExitStack() as stack:

        def model(spec="recommender"):
            found = news_models(spec)
            stack.enter_context(restored(found.service.state))
            found.path = None
            return found

        yield model
