"""The input of RecTools' models."""

import pandas as pd
from rectools import Columns
from rectools.dataset import Dataset


def dataset(events: pd.DataFrame) -> Dataset:
    """Each click has a weight of one."""
    table = {
        Columns.User: events["user"],
        Columns.Item: events["item"],
        Columns.Weight: 1.0,
        Columns.Datetime: pd.to_datetime(events["time"], unit="s"),
    }
    return Dataset.construct(pd.DataFrame(table))
