"""A generated shop, and how much kinds of event, a goal and dislikes add on it.

    python -m benchmarks.clicks.shop

Each user browses three shelves. They buy from one, only look at the second, and return what they
buy from the third. Some items sell better than they draw, and a few are bought again each week.
"""

import json

import numpy as np
import pandas as pd

import rec_tag

START, DAY = pd.Timestamp("2001-01-01"), pd.Timedelta(days=1)
SHELVES, BRANDS = 12, tuple("ABCDEFGH")
VARIANTS = {
    "all events alike": {"columns": "clicked="},
    "kinds apart": {"clicks": "view,cart,buy"},
    "with the goal": {"clicks": "view,cart,buy", "goal": "buy"},
    "with dislikes": {"clicks": "view,cart,buy", "goal": "buy", "dislikes": "return"},
}


def generate(users: int, size: int, days: int, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Events with `user`, `item`, `time` and `kind`, and items with attributes and no titles."""
    rng = np.random.default_rng(seed)
    shelf, sells = np.arange(size) % SHELVES, rng.uniform(0.1, 0.9, size)
    items = pd.DataFrame(
        {
            "item": [f"P{number}" for number in range(size)],
            "category": [f"shelf {n}" + "|sale" * (rng.random() < 0.2) for n in shelf],
            "brand": rng.choice(BRANDS, size),
            "price": rng.integers(100, 4000, size) / 100,
            "in_stock": rng.random(size) < 0.8,
        }
    )
    rows = []
    for user in range(users):
        liked, browsed, returned = rng.choice(SHELVES, 3, replace=False)
        staple = rng.choice(np.flatnonzero(shelf == liked))
        for day in range(rng.integers(7), days, 7):
            events = [(staple, "buy")] * (rng.random() < 0.7)
            for where in rng.choice([liked, browsed, returned], 5):
                item = rng.choice(np.flatnonzero(shelf == where))
                events.append((item, "view"))
                if where != browsed and rng.random() < sells[item]:
                    events += [
                        (item, "cart"),
                        (item, "buy"),
                        *[(item, "return")] * int(where == returned),
                    ]
            first = START + (day + 0.9 * rng.random()) * DAY
            for step, (item, kind) in enumerate(events):
                rows.append(
                    (f"U{user}", f"P{item}", first.floor("s") + step * pd.Timedelta("30s"), kind)
                )
    events = pd.DataFrame(rows, columns=["user", "item", "time", "kind"])
    return events.sort_values("time", kind="stable", ignore_index=True), items


def main() -> None:
    """The share of the last two weeks' kept purchases of unseen items that one list held."""
    events, items = generate(users=1200, size=360, days=42)
    end = START + 28 * DAY
    earlier, later = events[events["time"] < end], events[events["time"] >= end]
    pairs = {
        kind: set(zip(own["user"], own["item"], strict=True)) for kind, own in later.groupby("kind")
    }
    wanted = (
        pairs["buy"] - pairs["return"] - set(zip(earlier["user"], earlier["item"], strict=True))
    )
    for name, options in VARIANTS.items():
        options = {"columns": "clicked=kind", "preset": "fast", "verbose": False} | options
        lists = rec_tag.fit("recommender", (earlier, items), **options).recommend_all(
            earlier, at=end
        )
        listed = set(lists[["user", "items"]].explode("items").itertuples(index=False))
        print(
            json.dumps({"variant": name, "recall@10": round(len(listed & wanted) / len(wanted), 4)})
        )


if __name__ == "__main__":
    main()
