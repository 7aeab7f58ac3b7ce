"""`where` and `max_per` in the graph, against plain Python."""

from collections import Counter

import numpy as np
import pandas as pd
import tensorflow as tf
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from rec_tag.data.clicks.attributes import Attribute
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.catalogue.attributes import ItemAttributes
from rec_tag.tasks.click.retrieval.conditions import matching_items, read_limits, within_limits

SETTINGS = settings(derandomize=True, max_examples=25, deadline=None, phases=[Phase.generate])
ATTRIBUTES = GENRES, PRICE = Attribute("genres", "category"), Attribute("price", "number")
names = st.sets(st.sampled_from("abcd"), max_size=3)
prices = st.integers(-2, 5)
catalogues = st.lists(st.tuples(names, st.none() | prices), min_size=1, max_size=12)


def variables(items):
    genres, price = zip(*items, strict=True)
    table = pd.DataFrame(
        {GENRES.column: map(" | ".join, genres), PRICE.column: np.array(price, float)}
    )
    arrays = ItemAttributes.of(table, ATTRIBUTES).arrays()
    return state.as_variables({**arrays, "keys": np.arange(len(items))})


@SETTINGS
@given(catalogues, names, st.lists(st.tuples(st.none() | prices, prices), max_size=3))
def test_an_item_meets_every_condition_by_any_of_its_values(items, wanted, ranges):
    by_genre = "Genres=" + "|".join(wanted).upper()
    by_price = "price=" + "|".join(f"{'' if low is None else low}..{high}" for low, high in ranges)
    where = tf.constant([by_genre, by_price, f"{by_price}\t{by_genre}", "", "size=1"])
    has_genre = [bool(genres & wanted) for genres, _ in items]
    has_price = [
        price is not None
        and any((low is None or low <= price) and price <= high for low, high in ranges)
        for _, price in items
    ]
    both = np.logical_and(has_genre, has_price).tolist()
    expected = [has_genre, has_price, both, [True] * len(items), [False] * len(items)]
    assert matching_items(variables(items), ATTRIBUTES, where).numpy().tolist() == expected


@SETTINGS
@given(catalogues, st.integers(1, 2), st.integers(1, 3))
def test_limits_keep_what_a_pass_from_the_best_item_down_would(items, per_genre, per_price):
    def greedy(order):
        taken, kept = Counter(), []
        for row in order:
            genres, price = items[row]
            limits = dict.fromkeys(genres, per_genre) | (
                {} if price is None else {price: per_price}
            )
            kept.append(row if all(taken[value] < most for value, most in limits.items()) else -1)
            taken.update([*limits] * (kept[-1] >= 0))
        return kept

    order = [*range(len(items))]
    limits = read_limits(
        ATTRIBUTES, tf.constant([f"genres={per_genre}\tprice={per_price}"] * 2 + [""])
    )
    found = within_limits(variables(items), tf.constant([order, order[::-1], order]), limits)
    assert found.numpy().tolist() == [greedy(order), greedy(order[::-1]), order]


def test_a_value_of_one_item_is_not_kept_unless_it_is_a_category():
    attributes = Attribute("category", "category"), Attribute("author", "category")
    table = pd.DataFrame({"attribute category": [*"xyz"], "attribute author": ["ann", "ANN", "bo"]})
    assert ItemAttributes.of(table, attributes).shared().values.lengths.tolist() == [2, 2, 1]
