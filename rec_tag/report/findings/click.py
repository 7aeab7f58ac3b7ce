"""What a click model recommends, and how it does for new and old users and on unseen items."""

import numpy as np
import pandas as pd

from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.durations import HOUR, format_time
from rec_tag.data.clicks.ragged import PAD
from rec_tag.metrics.replay import NDCG
from rec_tag.report.section import WORST, Section, excerpt
from rec_tag.tasks.click.catalogue import storage
from rec_tag.tasks.click.evaluation.assessment import Assessment, assess
from rec_tag.tasks.click.evaluation.replay import MODEL, Replay
from rec_tag.tasks.click.impression_scoring import outcome
from rec_tag.tasks.click.recipe import ClickService
from rec_tag.tasks.click.task import ClickTask

LENGTHS = {"none": 0, "1 to 4": 1, "5 to 19": 5, "20 to 49": 20, "50 or more": 50}
EXAMPLES = 5


def findings(task: ClickTask, service: ClickService, data: ClickLog) -> list[Section]:
    assessed = assess(service, data)
    sections = _of_impressions(service, assessed)
    if assessed.replay is None or not len(assessed.replay.hourly.requests):
        return sections
    return [*_of_replay(assessed.replay, data.items), *sections]


def _of_replay(replay: Replay, table: pd.DataFrame) -> list[Section]:
    requests, lists, items = replay.hourly.requests, replay.hourly.lists, replay.items
    titles = np.full(len(items), "", object)
    titles[items.find(table["item"])] = _names(table)
    ndcg = pd.DataFrame({name: replay.hourly_outcome(name).by_request[NDCG] for name in lists})

    def median_age(rows: np.ndarray, times: np.ndarray) -> float:
        ages = pd.Series((times - items.valid_from[rows])[rows != PAD] / HOUR)
        return ages[np.isfinite(ages)].median()

    ages = {name: median_age(rows, requests.times[:, None]) for name, rows in lists.items()}
    clicked = median_age(requests.truth.flat(), np.repeat(requests.times, requests.truth.lengths))
    examples = [
        {
            "time": format_time(requests.times[row]),
            "latest clicks": _joined(titles[requests.history.items[row][-3:]]),
            "recommended": _joined(titles[[item for item in lists[MODEL][row, :3] if item != PAD]]),
            "clicked": _joined(titles[requests.truth[row][:3]]),
        }
        for row in np.unique(np.linspace(0, len(requests) - 1, EXAMPLES).astype(int))
    ]
    by_length = _by_group(
        ndcg, "requests", "earlier clicks", list(LENGTHS), _bands(requests.history.lengths)
    )
    by_age = pd.Series({"what users clicked": clicked, **ages}, name="median age in hours")
    return [
        Section("The replay by history length", f"{NDCG} of each list.", by_length),
        Section("The age of the listed items", "", by_age.rename_axis("list").reset_index()),
        Section("Some lists", "The first three items of each.", pd.DataFrame(examples)),
    ]


def _of_impressions(service: ClickService, assessed: Assessment) -> list[Section]:
    rankable = assessed.impressions.rankable()
    kept = np.repeat(rankable, assessed.impressions.candidates.lengths)
    clicks = assessed.impressions.take(np.flatnonzero(rankable))
    scores, baseline = assessed.scores[kept], assessed.cosines[kept]
    auc = pd.DataFrame(
        {
            name: outcome(clicks, each).by_impression["auc"]
            for name, each in (("auc", scores), ("auc of the untrained cosine", baseline))
        }
    )

    with service.lock:
        items = storage.read_items(service.state)
    rows = items.find(clicks.items["item"])
    unseen = (~items.learned[rows] | (rows == PAD))[clicks.candidates.flat()]
    starts = np.cumsum(clicks.candidates.lengths) - clicks.candidates.lengths
    clicked_unseen = np.logical_or.reduceat(unseen & (clicks.clicked.flat() == 1), starts)
    by_length = _by_group(
        auc, "impressions", "earlier clicks", list(LENGTHS), _bands(clicks.history.lengths)
    )
    kinds = ["only items seen in training", "an unseen item"]
    return [
        Section("By history length", "", by_length),
        Section(
            "Unseen news",
            f"{unseen.mean():.0%} of the candidates were in no training impression or history.",
            _by_group(auc, "impressions", "the user clicked", kinds, clicked_unseen.astype(int)),
        ),
        _worst(clicks, np.split(scores, starts[1:]), auc["auc"].to_numpy()),
    ]


def _by_group(
    values: pd.DataFrame, rows: str, heading: str, names: list[str], which: np.ndarray
) -> pd.DataFrame:
    groups = values.groupby(pd.Categorical.from_codes(which, names))
    table = pd.concat([groups.size().rename(rows), groups.mean()], axis=1)
    return table.rename_axis(heading).reset_index()


def _bands(lengths: np.ndarray) -> np.ndarray:
    return np.digitize(lengths, list(LENGTHS.values())) - 1


def _names(items: pd.DataFrame) -> pd.Series:
    return items["title"].mask(items["title"] == "", items["item"])


def _joined(titles: np.ndarray | pd.Series) -> str:
    return "; ".join(excerpt(title, 100) for title in titles)


def _worst(clicks: ClickLog, scores: list[np.ndarray], auc: np.ndarray) -> Section:
    names = _names(clicks.items)

    def titles(items: np.ndarray) -> str:
        return _joined(names.iloc[items])

    rows = [
        {
            "id": clicks.ids[row],
            "latest clicks": titles(clicks.history[row][-3:]),
            "clicked": titles(clicks.candidates[row][clicks.clicked[row] == 1][:3]),
            "ranked first": titles(clicks.candidates[row][[scores[row].argmax()]]),
            "candidates": len(scores[row]),
            "auc": auc[row],
        }
        for row in np.lexsort((-clicks.candidates.lengths, auc))[: min(WORST, np.sum(auc < 1))]
    ]
    note = "The impressions whose clicks it ranked lowest."
    return Section("Worst mistakes", note, pd.DataFrame(rows))
