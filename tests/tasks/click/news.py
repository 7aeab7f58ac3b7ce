"""A generated log of clicks alone, with far more items than a request retrieves."""

import pandas as pd

from rec_tag.data.clicks.sample import click_sample

SHOWN, ITEMS = click_sample(users=120, impressions=700, titles=1200, earlier_clicks=5)
EVENTS = SHOWN.query("clicked == 1").drop(columns="clicked").drop_duplicates(["user", "item"])
END = pd.Timestamp("2001-01-14")
TRAIN, LATER = EVENTS[EVENTS["time"] < END], EVENTS[EVENTS["time"] >= END]
BY_ID = ITEMS.set_index("item")
