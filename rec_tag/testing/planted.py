"""Small generated data with a signal that any working model finds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.data.clicks.sample import CATCHY, PLAIN, TOPICS, click_sample

FILLER = ("the", "a", "about", "with", "today", "again", "some", "very", "and", "of")
WORDS = frozenset(" ".join([*TOPICS, *TOPICS.values(), *CATCHY, *PLAIN, *FILLER]).split())


@dataclass(frozen=True)
class Planted:
    train: Any
    test: Any
    pass_mark: float  # On the task's main metric, far above chance.


def planted(task: str) -> Planted:
    if task == "click":
        events, items = click_sample(
            150, 1000, titles=200, catchiness=0.0, earlier_clicks=12, ageing=False
        )
        earlier = events["time"] < events["time"].quantile(0.8)
        return Planted((events[earlier], items), (events, items), pass_mark=0.6)
    rows = _documents(600, most_labels=2 if task == "tagging" else 1)
    return Planted(rows[:500], rows[500:], pass_mark=0.8)


def with_duplicates(rows: pd.DataFrame) -> pd.DataFrame:
    """As real exports have them: some rows many times, exactly or but for case and a full stop."""
    copies = pd.concat([rows[:20]] * 3)
    alike = copies.assign(text=copies["text"].str.capitalize().str.rstrip("."))
    return pd.concat([rows, copies, alike], ignore_index=True)


def _documents(count: int, most_labels: int) -> pd.DataFrame:
    """Each text has a few words of each of its topics, among others that say nothing."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(count):
        labels = rng.choice(list(TOPICS)[:5], rng.integers(most_labels) + 1, replace=False).tolist()
        telling = [rng.choice([label, *TOPICS[label].split()[:4]], 3) for label in labels]
        words = rng.permutation(np.concatenate([*telling, rng.choice(FILLER, rng.integers(2, 9))]))
        text = f"{' '.join(words[:4])}. {' '.join(words[4:])}."
        rows.append({"text": text, "labels": labels if most_labels > 1 else labels[0]})
    return pd.DataFrame(rows)
