"""A generated click log, with preferences, ageing and bursts that a model can learn."""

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
SHOWN = 10
# Items are published from a week before the log to its end. Interest in one halves in a day,
# and a few have a burst: for some hours they are shown and clicked far more.
HALF_LIFE = DAY
BURST_SHARE, BURST_SECONDS = 0.05, 8 * 3600


def click_sample(
    users: int = 600,
    impressions: int = 3000,
    titles: int = 800,
    catchiness: float = 2.0,
    earlier_clicks: int = 4,
    seed: int = 0,
    ageing: bool = True,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Generate two weeks of a news site, in which each user has two favourite topics.

    Args:
        users: How many users there are.
        impressions: How many times, in the second week, a user picks one of ten items.
        titles: How many items there are; at least 40.
        catchiness: How much more everyone clicks on a sensational headline, in logits.
        earlier_clicks: The mean number of clicks of a user in the first week.
        seed: The seed of all that is random.
        ageing: Whether items have publication times, age, and have bursts of interest.

    Returns:
        The events, with `user`, `item`, `time` and `clicked`, and the items, with `item`,
        `title`, `category` and, with `ageing`, `published`.

    Example:
        >>> events, items = click_sample()
        >>> model = rec_tag.fit("recommender", events, items=items)
    """
    rng = np.random.default_rng(seed)
    topic, catchy = rng.integers(len(TOPICS), size=titles), rng.random(titles) < 0.3
    names = np.array(list(TOPICS))
    items = pd.DataFrame(
        {
            "item": [f"N{number}" for number in range(titles)],
            "title": [
                _title(rng, *kind) for kind in zip(names[topic], catchy.tolist(), strict=True)
            ],
            "category": names[topic],
        }
    )
    favourite = rng.random((users, len(TOPICS))).argsort(axis=1) < 2
    if ageing:
        published = np.sort(rng.integers(-7 * DAY, 14 * DAY, titles))
        bursts = np.where(
            rng.random(titles) < BURST_SHARE, published + DAY * rng.random(titles), np.inf
        )
        items["published"] = START + pd.to_timedelta(published, unit="s")

    def events(count: int, first_day: int) -> pd.DataFrame:
        """`count` times, a user picks one of the items that are shown."""
        user = rng.integers(users, size=(count, 1))
        # Steps through the catalogue, so that no item is shown twice at once.
        steps = rng.integers(1, titles // SHOWN, size=(count, SHOWN)).cumsum(axis=1)
        item = (rng.integers(titles, size=(count, 1)) + steps) % titles
        utility = rng.gumbel(size=(count, SHOWN))
        seconds = first_day * DAY + np.sort(rng.integers(7 * DAY, size=count))
        if ageing:
            item, in_burst = _front_page(rng, seconds, published, bursts)
            utility += 1.5 * in_burst
        utility += 3.0 * favourite[user, topic[item]] + catchiness * catchy[item]
        return pd.DataFrame(
            {
                "user": np.char.add("U", user.repeat(SHOWN).astype(str)),
                "item": items["item"].to_numpy()[item.ravel()],
                "time": START + pd.to_timedelta(seconds.repeat(SHOWN), unit="s"),
                "clicked": (np.arange(SHOWN) == utility.argmax(axis=1)[:, None])
                .ravel()
                .astype(int),
            }
        )

    earlier = events(earlier_clicks * users, first_day=0).query("clicked == 1")
    return pd.concat([earlier, events(impressions, first_day=7)], ignore_index=True), items


def _front_page(
    rng: np.random.Generator, seconds: np.ndarray, published: np.ndarray, bursts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The items [N, SHOWN] that are shown at those times, and which of them are in a burst."""
    latest = np.searchsorted(published, seconds)[:, None] - np.arange(1, 201)
    item, now = np.maximum(latest, 0), seconds[:, None]
    in_burst = (bursts[item] <= now) & (now < bursts[item] + BURST_SECONDS)
    logits = np.log(0.5) * (now - published[item]) / HALF_LIFE + 3 * in_burst
    draws = np.where(latest >= 0, logits + rng.gumbel(size=item.shape), -np.inf)
    places = rng.permuted(np.argsort(-draws, axis=1)[:, :SHOWN], axis=1)
    return np.take_along_axis(item, places, 1), np.take_along_axis(in_burst, places, 1)


def _title(rng: np.random.Generator, topic: str, catchy: bool) -> str:
    words = rng.choice(TOPICS[topic].split(), 2, replace=False)
    return str(rng.choice(CATCHY if catchy else PLAIN)).format(*words).capitalize()
