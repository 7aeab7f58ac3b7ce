"""A generated click log, whose readers have tastes that can be learned."""

import numpy as np
import pandas as pd

TOPICS = {
    "football": "striker goalkeeper league stadium penalty coach playoff derby",
    "food": "recipe pasta bakery soup dessert chef cheese barbecue",
    "finance": "stocks inflation bank mortgage investors bonds earnings taxes",
    "travel": "flights hotel beach cruise island passport resort airport",
    "health": "vaccine doctors diet cancer hospital sleep surgery therapy",
    "space": "rocket astronaut telescope planet orbit comet galaxy moon",
    "music": "album concert singer guitar band festival orchestra lyrics",
    "weather": "storm snow hurricane flood drought forecast tornado rain",
}
# Headlines of the first kind draw more clicks from everyone: something that a model can learn and
# a comparison with the history can't see.
CATCHY = ("the shocking secret of {} and {}", "ten amazing tricks for {} and {}")
PLAIN = ("a report on {} and {}", "weekly update on {} and {}", "new figures for {} and {}")
START = pd.Timestamp("2001-01-01")
DAY = 24 * 3600


def click_sample(
    readers: int = 600,
    impressions: int = 3000,
    titles: int = 800,
    catchiness: float = 2.0,
    earlier_clicks: int = 4,
    seed: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Events and items. Each reader has two favourite topics, and a week of earlier clicks."""
    rng = np.random.default_rng(seed)
    topic, catchy = rng.integers(len(TOPICS), size=titles), rng.random(titles) < 0.3
    names = np.array(list(TOPICS))
    items = pd.DataFrame(
        {
            "item": [f"N{number}" for number in range(titles)],
            "title": [_title(rng, *kind) for kind in zip(names[topic], catchy, strict=True)],
            "category": names[topic],
        }
    )
    favourite = rng.random((readers, len(TOPICS))).argsort(axis=1) < 2

    def events(count: int, shown: int, first_day: int) -> pd.DataFrame:
        """`count` times, a reader picks one of `shown` items."""
        user = rng.integers(readers, size=(count, 1))
        # Steps through the catalogue, so that no item is shown twice at once.
        steps = rng.integers(1, titles // shown, size=(count, shown)).cumsum(axis=1)
        item = (rng.integers(titles, size=(count, 1)) + steps) % titles
        appeal = 3.0 * favourite[user, topic[item]] + catchiness * catchy[item]
        choice = (appeal + rng.gumbel(size=item.shape)).argmax(axis=1)
        seconds = first_day * DAY + np.sort(rng.integers(7 * DAY, size=count))
        return pd.DataFrame(
            {
                "user": np.char.add("U", user.repeat(shown).astype(str)),
                "item": items["item"].to_numpy()[item.ravel()],
                "time": START + pd.to_timedelta(seconds.repeat(shown), unit="s"),
                "clicked": (np.arange(shown) == choice[:, None]).ravel().astype(int),
            }
        )

    earlier = events(earlier_clicks * readers, shown=10, first_day=0).query("clicked == 1")
    return pd.concat([earlier, events(impressions, 10, first_day=7)], ignore_index=True), items


def _title(rng: np.random.Generator, topic: str, catchy: bool) -> str:
    words = rng.choice(TOPICS[topic].split(), 2, replace=False)
    return str(rng.choice(CATCHY if catchy else PLAIN)).format(*words).capitalize()
