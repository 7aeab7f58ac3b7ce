"""The variants of the click logs, and the generated log."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.generated import TEST_ROWS
from rec_tag.data.clicks.sample import TOPICS


def whole_log(source: Path, folder: Path) -> Path:
    """The set's `full` folder, or else its training log with the test events appended."""
    if (source / "full").is_dir():
        return source / "full"
    folder.mkdir(parents=True, exist_ok=True)
    items = min(source.glob("train/items.*"))
    shutil.copyfile(items, folder / items.name)
    parts = min(source.glob("train/events.*")), min(source.glob("test.*"))
    events = pd.concat(pd.read_csv(part, dtype=str) for part in parts)
    events.to_csv(folder / "events.csv", index=False)
    return folder


def titles_only(train: Path, test: Path, folder: Path) -> tuple[Path, Path]:
    """A MIND log without its categories and abstracts."""
    pattern = r"(?m)^([^\t]*)\t[^\t]*\t[^\t]*(\t[^\t\n]*).*"
    return _edited(train, folder, "news.tsv", pattern, r"\1\t\t\2"), test


def clicks_only(train: Path, test: Path, folder: Path) -> tuple[Path, Path]:
    """A MIND log without the candidates that were not clicked."""
    return _edited(train, folder, "behaviors.tsv", r"[^\s]+-0\b ?", ""), test


def generate_clicks(folder: Path, impressions: int) -> None:
    """MIND-small's shape: 3 impressions a user, 32 earlier clicks, 37 candidates."""
    rng, topics = np.random.default_rng(0), [words.split() for words in TOPICS.values()]
    # MIND-large has 14 times the impressions, and twice the titles.
    count = int(51_000 * (impressions / 157_000) ** 0.25) // len(topics) * len(topics)
    ids = np.array([f"N{number}" for number in range(count)], object)
    titles = (" ".join(rng.choice(topics[n % len(topics)], 10)) for n in range(count))
    news = "".join(f"{id}\t\t\t{title}\n" for id, title in zip(ids, titles, strict=True))

    for part, rows in (("train", impressions), ("test", TEST_ROWS)):
        (folder / part).mkdir(exist_ok=True)
        (folder / part / "news.tsv").write_text(news, "utf-8")
        with (folder / part / "behaviors.tsv").open("w", encoding="utf-8") as file:
            for row in range(rows):
                if row % 3 == 0:
                    liked = ids[rng.integers(len(topics)) :: len(topics)]
                    history = " ".join(liked[rng.integers(len(liked), size=rng.geometric(1 / 32))])
                others = "-0 ".join(ids[rng.integers(count, size=rng.geometric(1 / 36))])
                shown = f"{liked[rng.integers(len(liked))]}-1 {others}-0"
                time = 1_573_000_000 + rng.integers(500_000)
                file.write(f"{row}\tU{row // 3}\t{time}\t{history}\t{shown}\n")


def generate_events(folder: Path, events: int) -> None:
    """A month of clicks, with ten for each item and twenty for each user, on skewed interests."""
    rng, count = np.random.default_rng(0), events // 10
    words = np.array(" ".join(TOPICS.values()).split(), object)
    titles = [" ".join(row) for row in words[rng.integers(len(words), size=(count, 4))]]
    items = pd.DataFrame({"item": np.arange(count), "title": titles, "published": "2023-01-01"})
    users = rng.integers(events // 20, size=events + TEST_ROWS)
    # Each user keeps to a stretch of the catalogue, so that co-visits mean something.
    clicked = (users * 2 + rng.geometric(1 / 50, len(users))) % count
    times = 1_700_000_000 + np.sort(rng.integers(30 * 24 * 3600, size=len(users)))
    times[events:] += 3600
    log = pd.DataFrame({"user": users, "item": clicked, "time": times})
    for part, rows in (("train", log[:events]), ("test", log)):
        (folder / part).mkdir(exist_ok=True)
        items.to_parquet(folder / part / "items.parquet")
        rows.to_parquet(folder / part / "events.parquet")


def _edited(log: Path, folder: Path, file: str, pattern: str, replacement: str) -> Path:
    for name in ("news.tsv", "behaviors.tsv"):
        text = (log / name).read_text("utf-8")
        edited = re.sub(pattern, replacement, text) if name == file else text
        (folder / name).write_text(edited, "utf-8")
    return folder


VARIANTS = {"titles": titles_only, "clicks": clicks_only}
GENERATORS = {"clicks": generate_clicks, "events": generate_events}
