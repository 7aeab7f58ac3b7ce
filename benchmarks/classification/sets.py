"""The variants of the classification sets, and the generated one."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.generated import posts
from benchmarks.sets import Variant
from rec_tag.data.read_options import ReadOptions
from rec_tag.tasks import TASKS


def concatenated(train: Path, test: Path, folder: Path) -> Path:
    """One file with the training and the test rows."""
    parts = [TASKS["classification"].read(path, ReadOptions()).documents for path in (train, test)]
    both = parts[0].concat(parts[1])
    folder.mkdir(parents=True, exist_ok=True)
    both.texts.assign(label=[label for (label,) in both.labels]).to_parquet(folder / "all.parquet")
    return folder / "all.parquet"


def greeted(train: Path, test: Path, folder: Path, in_training: bool = True) -> tuple[Path, Path]:
    """One of five generated greetings of about 70 words before every text."""
    rng = np.random.default_rng(0)
    greetings = Path(__file__).with_name("greetings.txt").read_text("utf-8").splitlines()
    tables = [pd.read_csv(train), pd.read_csv(test)]
    for table in tables if in_training else tables[1:]:
        table["text"] = [f"{rng.choice(greetings)} {text}" for text in table["text"]]
    return _written(*tables, folder)


def first_examples(train: Path, test: Path, folder: Path, count: int) -> tuple[Path, Path]:
    """Only the first `count` training rows of each class."""
    return _written(pd.read_csv(train).groupby("label").head(count), pd.read_csv(test), folder)


def rare(train: Path, test: Path, folder: Path) -> tuple[Path, Path]:
    """950 random training rows of the first of two classes, and 50 of the second."""
    by_class = zip(pd.read_csv(train).groupby("label"), (950, 50), strict=True)
    rows = pd.concat(group.sample(count, random_state=0) for (_, group), count in by_class)
    return _written(rows.sort_index(), pd.read_csv(test), folder)


def one_tag(train: Path, test: Path, folder: Path) -> tuple[Path, Path]:
    """A tagging set as 50,000 rows of 10,000 classes. A row's class is its last tag."""

    def table(path: Path) -> pd.DataFrame:
        documents = TASKS["tagging"].read(path, ReadOptions()).documents
        labels = [row[-1] for row in documents.labels]
        return pd.DataFrame({"text": documents.joined(), "label": labels})

    rows, tests = table(train), table(test)
    classes = rows["label"].value_counts().index[:10_000]
    rows, tests = (part[part["label"].isin(classes)] for part in (rows, tests))
    firsts_first = np.argsort(rows["label"].duplicated().to_numpy(), kind="stable")
    return _written(rows.iloc[firsts_first[:50_000]], tests, folder)


def _written(train: pd.DataFrame, test: pd.DataFrame, folder: Path) -> tuple[Path, Path]:
    paths = folder / "train.parquet", folder / "test.parquet"
    for table, path in zip((train, test), paths, strict=True):
        table.to_parquet(path, index=False)
    return paths


VARIANTS: dict[str, Variant] = {
    "greeted": greeted,
    "test-greeted": partial(greeted, in_training=False),
    "1shot": partial(first_examples, count=1),
    "2shot": partial(first_examples, count=2),
    "rare": rare,
    "one-tag": one_tag,
}
GENERATORS = {"posts": posts}
