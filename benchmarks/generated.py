"""Generated data, to see how time and memory grow. Its scores say nothing about real data."""

from pathlib import Path

import numpy as np
import pandas as pd

from rec_tag.data.clicks.sample import TOPICS

TEST_ROWS = 2000


def clicks(folder: Path, impressions: int) -> None:
    """MIND-small's shape: 3 impressions a reader, 32 earlier clicks, 37 candidates."""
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


def posts(folder: Path, rows: int) -> None:
    """Posts of 100 words with two or three of 720 tags; the first tag's group is their class."""
    rng, words = np.random.default_rng(0), _words(100_000)
    tags = _skewed(rng, 720, (rows + TEST_ROWS, 3))
    telling = 1000 + 8 * tags.repeat(3, axis=1) + rng.integers(8, size=(len(tags), 9))
    text = np.hstack([telling[:, :2], _skewed(rng, len(words), (len(tags), 91)), telling[:, 2:]])
    table = {
        "title": _joined(words[text[:, :9]]),
        "content": _joined(words[rng.permuted(text[:, 9:], axis=1)]),
        "tags": [[f"t{tag}" for tag in set(row)] for row in tags],
        "label": tags[:, 0] % 20,
    }
    _write(pd.DataFrame(table), folder)


def labels(folder: Path, count: int) -> None:
    """Two rows for each tag. A row has three of its tag's four words, among five others."""
    rng, words = np.random.default_rng(0), _words(300_000)
    own_words = rng.integers(len(words), size=(count, 4))
    tags = np.append(rng.permutation(2 * count) % count, rng.integers(count, size=TEST_ROWS))
    telling = rng.permuted(own_words[tags], axis=1)[:, :3]
    text = rng.permuted(np.hstack([telling, _skewed(rng, len(words), (len(tags), 5))]), axis=1)
    _write(pd.DataFrame({"text": _joined(words[text]), "tags": [f"t{n}" for n in tags]}), folder)


def _words(count: int) -> np.ndarray:
    letters = np.random.default_rng(1).choice(list("abcdefghijklmnopqrstuvwxyz"), (count, 7))
    return np.array(list(map("".join, letters)), object)


def _skewed(rng: np.random.Generator, count: int, shape: tuple[int, int]) -> np.ndarray:
    """By Zipf's law."""
    return (count ** rng.random(shape)).astype(int) - 1


def _joined(words: np.ndarray) -> list[str]:
    return list(map(" ".join, words))


def _write(table: pd.DataFrame, folder: Path) -> None:
    table[:-TEST_ROWS].to_parquet(folder / "train.parquet")
    table[-TEST_ROWS:].to_parquet(folder / "test.parquet")
