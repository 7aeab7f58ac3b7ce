"""How a click model does for new and old readers, and on news that it has never seen."""

import numpy as np
import pandas as pd

from rec_tag.contracts import Service
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.report.section import WORST, Section, excerpt
from rec_tag.tasks.click import catalogue
from rec_tag.tasks.click.scoring import outcome
from rec_tag.tasks.click.task import ClickTask

LENGTHS = {"none": 0, "1 to 4": 1, "5 to 19": 5, "20 to 49": 20, "50 or more": 50}


def findings(task: ClickTask, service: Service, data: ClickLog) -> list[Section]:
    log = task.truth(data)
    log = log.take(np.flatnonzero(log.rankable()))
    scores, baseline = task.scores(service, log)
    auc = pd.DataFrame(
        {
            name: outcome(log, each).by_impression["auc"]
            for name, each in (("auc", scores), ("auc of the untrained cosine", baseline))
        }
    )

    def grouped(
        title: str, note: str, heading: str, names: list[str], which: np.ndarray
    ) -> Section:
        groups = auc.groupby(pd.Categorical.from_codes(which, names))
        table = pd.concat([groups.size().rename("impressions"), groups.mean()], axis=1)
        return Section(title, note, table.rename_axis(heading).reset_index())

    lengths = np.digitize(log.history.lengths, list(LENGTHS.values())) - 1
    unseen = ~catalogue.was_learned(service, log.items)[log.candidates.flat()]
    starts = np.cumsum(log.candidates.lengths) - log.candidates.lengths
    clicked_unseen = np.logical_or.reduceat(unseen & (log.clicked.flat() == 1), starts)
    return [
        grouped("By history length", "", "earlier clicks", list(LENGTHS), lengths),
        grouped(
            "Unseen news",
            f"{unseen.mean():.0%} of the candidates were in no training impression or history.",
            "the reader clicked",
            ["only items seen in training", "an unseen item"],
            clicked_unseen.astype(int),
        ),
        _worst(log, np.split(scores, starts[1:]), auc["auc"].to_numpy()),
    ]


def _worst(log: ClickLog, scores: list[np.ndarray], auc: np.ndarray) -> Section:
    def titles(items: np.ndarray) -> str:
        return "; ".join(excerpt(title, 100) for title in log.items["title"].iloc[items])

    rows = [
        {
            "id": log.ids[row],
            "latest clicks": titles(log.history[row][-3:]),
            "clicked": titles(log.candidates[row][log.clicked[row] == 1][:3]),
            "ranked first": titles(log.candidates[row][[scores[row].argmax()]]),
            "candidates": len(scores[row]),
            "auc": auc[row],
        }
        for row in np.lexsort((-log.candidates.lengths, auc))[: min(WORST, np.sum(auc < 1))]
    ]
    note = "The impressions whose clicks it ranked lowest."
    return Section("Worst mistakes", note, pd.DataFrame(rows))
