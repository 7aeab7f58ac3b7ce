"""How sure a comparison is: 95% intervals, and whether each model differs from the best."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import scipy

from rec_tag.contracts import Outcome

DRAWS = 1000
LEVEL = 0.05
MIN_ROWS = 20  # Resampling fewer would show a certainty that isn't there.


def wilson_interval(share: float, rows: int) -> tuple[float, float]:
    """The 95% interval of a metric such as accuracy, which is a share of so many rows."""
    interval = scipy.stats.binomtest(round(share * rows), rows).proportion_ci(1 - LEVEL, "wilson")
    return float(interval.low), float(interval.high)


def by_bootstrap(
    outcomes: Mapping[str, Sequence[Outcome]], metric: str, rng: np.random.Generator
) -> pd.DataFrame:
    """For models that scored the same test rows, each with an outcome per training seed.

    A draw resamples the rows, the same for all models, and each model's seeds.
    """
    means = pd.DataFrame({name: _mean(runs, None) for name, runs in outcomes.items()}).T
    # A baseline without the main metric was measured on other rows, so it gets no intervals.
    outcomes = {name: runs for name, runs in outcomes.items() if pd.notna(means.at[name, metric])}
    size = len(next(iter(outcomes.values()))[0])
    if size < MIN_ROWS:
        return _table(means, 0 * means, means.clip(lower=1), dict.fromkeys(outcomes, 1.0))
    draws: dict[str, list[dict[str, float]]] = {name: [] for name in outcomes}
    for _ in range(DRAWS):
        rows = rng.integers(size, size=size)
        for name, runs in outcomes.items():
            seeds = rng.integers(len(runs), size=len(runs))
            draws[name].append(_mean([runs[seed] for seed in seeds], rows))
    drawn = {name: pd.DataFrame(rows) for name, rows in draws.items()}
    # A resample lacks some rare labels, which biases an average over labels, such as macro-F1.
    centred = {name: table - table.mean() + means.loc[name] for name, table in drawn.items()}
    best = means[metric].idxmax()

    def p_value(name: str) -> float:
        """A gap must hold with and without the bias, since centring also parts draws that tie."""
        gaps = (each[best][metric] - each[name][metric] for each in (drawn, centred))
        against = max(min((gap <= 0).sum(), (gap >= 0).sum()) for gap in gaps)
        return min(1.0, 2 * (1 + against) / (1 + DRAWS))

    low, high = (
        pd.DataFrame({name: table.quantile(share) for name, table in centred.items()}).T
        for share in (LEVEL / 2, 1 - LEVEL / 2)
    )
    return _table(means, low, high, {name: p_value(name) for name in outcomes})


def by_splits(
    results: Mapping[str, Sequence[Mapping[str, float]]], metric: str, test_share: float
) -> pd.DataFrame:
    """For models that ran on the same random splits, with a dict of metrics per split.

    The splits share rows, so Student's t takes the correction of Nadeau and Bengio (2003).
    """
    tables = {name: pd.DataFrame(list(splits)) for name, splits in results.items()}
    count = len(next(iter(tables.values())))
    correction = np.sqrt(1 / count + test_share / (1 - test_share))
    means = pd.DataFrame({name: table.mean() for name, table in tables.items()}).T
    errors = pd.DataFrame({name: table.std() * correction for name, table in tables.items()}).T
    margins = errors * scipy.stats.t.ppf(1 - LEVEL / 2, count - 1)

    def p_value(name: str) -> float:
        gaps = tables[means[metric].idxmax()][metric] - tables[name][metric]
        if gaps.std() == 0:
            return float(gaps.mean() == 0)
        return float(2 * scipy.stats.t.sf(abs(gaps.mean()) / (gaps.std() * correction), count - 1))

    return _table(
        means, means - margins, means + margins, {name: p_value(name) for name in results}
    )


def _mean(runs: Sequence[Outcome], rows: np.ndarray | None) -> dict[str, float]:
    measured = [run.metrics(rows) for run in runs]
    return {name: sum(each[name] for each in measured) / len(runs) for name in measured[0]}


def _table(
    means: pd.DataFrame, low: pd.DataFrame, high: pd.DataFrame, p_values: Mapping[str, float]
) -> pd.DataFrame:
    """Each interval holds its estimate, and stays between 0 and 1 if the estimate does."""
    low = low.reindex_like(means).clip(upper=means)
    high = high.reindex_like(means).clip(lower=means)
    is_share = (means >= 0) & (means <= 1)
    low, high = (end.mask(is_share, end.clip(0, 1)) for end in (low, high))
    parts = {"": means, "_low": low, "_high": high}
    table = pd.DataFrame({name + end: part[name] for name in means for end, part in parts.items()})
    table["p_value"] = pd.Series(p_values)
    table["differs_from_best"] = table["p_value"] < LEVEL
    return table
