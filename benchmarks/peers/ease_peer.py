"""RecTools' EASE (Steck 2019). A history is scored with the fitted weights, as in the paper."""

from importlib.metadata import version

import numpy as np
import pandas as pd
from rectools.models import EASEModel

from benchmarks.clicks.peer_replay import indicator, main
from benchmarks.peers.rectools_data import dataset


class Ease:
    def __init__(self, events: pd.DataFrame, regularization: float):
        clicks = dataset(events)
        self.items = pd.Index(clicks.item_id_map.external_ids)
        self.weights = np.ascontiguousarray(EASEModel(regularization).fit(clicks).weight)

    def score(self, histories: list[np.ndarray]) -> np.ndarray:
        return indicator(histories, len(self.items)) @ self.weights


main(Ease, versions=f"rectools {version('rectools')}")
