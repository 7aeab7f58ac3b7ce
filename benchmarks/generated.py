"""Generated data, to see how time and memory grow. Its scores say nothing about real data."""

from pathlib import Path

import numpy as np
import pandas as pd

TEST_ROWS = 2000


def posts(folder: Path, rows: int) -> None:
    """Posts of 100 words with two or three of 720 tags; the first tag's group is their class."""
    rng, words = np.random.default_rng(0), random_words(100_000)
    tags = zipf(rng, 720, (rows + TEST_ROWS, 3))
    keywords = 1000 + 8 * tags.repeat(3, axis=1) + rng.integers(8, size=(len(tags), 9))
    text = np.hstack([keywords[:, :2], zipf(rng, len(words), (len(tags), 91)), keywords[:, 2:]])
    table = {
        "title": joined(words[text[:, :9]]),
        "content": joined(words[rng.permuted(text[:, 9:], axis=1)]),
        "tags": [[f"t{tag}" for tag in set(row)] for row in tags],
        "label": tags[:, 0] % 20,
    }
    write_split(pd.DataFrame(table), folder)


def random_words(count: int) -> np.ndarray:
    letters = np.random.default_rng(1).choice(list("abcdefghijklmnopqrstuvwxyz"), (count, 7))
    return np.array(list(map("".join, letters)), object)


def zipf(rng: np.random.Generator, count: int, shape: tuple[int, int]) -> np.ndarray:
    """Integers below `count`, whose frequencies follow Zipf's law."""
    return (count ** rng.random(shape)).astype(int) - 1


def joined(words: np.ndarray) -> list[str]:
    return list(map(" ".join, words))


def write_split(table: pd.DataFrame, folder: Path) -> None:
    table[:-TEST_ROWS].to_parquet(folder / "train.parquet")
    table[-TEST_ROWS:].to_parquet(folder / "test.parquet")
