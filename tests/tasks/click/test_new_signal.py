"""A signal is one class and one entry in `SIGNALS`. This is the architecture page's example."""

from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import rec_tag
from rec_tag.data.clicks.ragged import PAD
from rec_tag.tasks.click.catalogue import state
from rec_tag.tasks.click.signals import SIGNALS
from rec_tag.tasks.click.signals.base import Evidence, Signal
from tests.quick import quick_options
from tests.tasks.click.news import END, ITEMS, TRAIN


class FirstClicks(Signal):
    """Proposes the items with which users began."""

    name = "first clicks"
    prior = MappingProxyType({"users": 0.5})

    def empty(self, size):
        return {"first_clicks": np.zeros(size, np.float32)}

    def added(self, arrays, events, until):
        counts = arrays["first_clicks"].copy()
        np.add.at(counts, events.items[(events.previous == PAD).all(axis=1)], 1)
        return {"first_clicks": counts}

    def evidence(self, request):
        def features(rows):
            return {"users": tf.math.log1p(state.gather(request.state, "first_clicks", rows))}

        return Evidence(features, for_all=[tf.convert_to_tensor(request.state["first_clicks"])])


def first_clicks(model, ids):
    rows = state.find(model.service.state, tf.constant(ids))
    return state.gather(model.service.state, "first_clicks", rows).numpy().tolist()


@pytest.mark.slow
def test_a_new_signal_is_counted_saved_refreshed_and_explained(tiny_bert, tmp_path, request):
    SIGNALS.append(FirstClicks())
    request.addfinalizer(SIGNALS.pop)
    name, options = quick_options("dnn:epochs=1,pretrain_epochs=0", tiny_bert)
    trained = rec_tag.fit(name, TRAIN, items=ITEMS, verbose=False, **options)
    model = rec_tag.load(trained.save(tmp_path))

    # New items move the rows of the old ones.
    began = TRAIN.sort_values("time").groupby("user")["item"].first().value_counts()
    new = pd.DataFrame({"item": ["a", "b"], "title": ["snow", "soup"], "published": END})
    users = np.repeat([f"new {number}" for number in range(30)], 2)
    times = END + pd.to_timedelta(np.arange(60), "s")
    events = pd.DataFrame({"user": users, "item": ["a", "b"] * 30, "time": times})
    model.refresh(new, events, append=True)
    assert first_clicks(model, ["a", "b", *began.index]) == [30, 0, *began]

    def weight(item):
        parts = model.explain(["N1"], target=item).set_index("part")["weight"]
        return parts["signal: first clicks"]

    assert weight("a") > max(weight("b"), 0)
