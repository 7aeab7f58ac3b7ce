"""implicit's ALS (Hu et al. 2008). A user's factors are recalculated from the current history."""

from importlib.metadata import version

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.clicks.peer_replay import indicator, main


class Als:
    def __init__(self, events: pd.DataFrame, **settings: float):
        (users, _), (items, self.items) = events["user"].factorize(), events["item"].factorize()
        clicks = sparse.csr_matrix((np.ones(len(events), np.float32), (users, items)))
        self.model = AlternatingLeastSquares(random_state=0, **settings)
        self.model.fit(clicks, show_progress=False)

    def score(self, histories: list[np.ndarray]) -> np.ndarray:
        clicks = indicator(histories, len(self.items))
        users = self.model.recalculate_user(np.arange(len(histories)), clicks)
        return users @ self.model.item_factors.T


threadpool_limits(1, "blas")  # As implicit asks: it has threads of its own.
main(Als, versions=f"implicit {version('implicit')}")
