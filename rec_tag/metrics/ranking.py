"""The parts of nDCG that every task shares."""

import numpy as np


def discounts(k: int) -> np.ndarray:
    """[k]: what a hit gains at each rank."""
    return 1 / np.log2(np.arange(k) + 2)


def ideal_dcg(k: int) -> np.ndarray:
    """[k + 1]: the best gain within k ranks for a row with 0 to k relevant items; 1 for none."""
    return np.r_[1.0, np.cumsum(discounts(k))]


def ndcg(hits: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[rows], from `hits` [rows, k] in the order of rank, and the numbers of relevant items."""
    k = hits.shape[1]
    return hits @ discounts(k) / ideal_dcg(k)[np.minimum(sizes, k)]
