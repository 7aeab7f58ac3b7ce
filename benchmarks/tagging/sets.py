"""The variants of the tagging sets, the generated ones, and the peers' input files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.generated import TEST_ROWS, joined, posts, random_words, write_split, zipf
from rec_tag.data.read_options import ReadOptions
from rec_tag.tasks import TASKS
from rec_tag.tasks.documents.corpus import Corpus


def full(train: Path, test: Path, folder: Path) -> tuple[Path, Path]:
    """The set's larger training file."""
    return min(train.parent.glob("train-full.*")), test


def tenth(train: Path, test: Path, folder: Path) -> tuple[Path, Path]:
    """A random tenth of the larger training file."""
    train_rows, test_rows = read_tagged(*full(train, test, folder))
    sample = train_rows.sample(len(train_rows) // 10, np.random.default_rng(0))
    return _write(sample, test_rows, np.array(test_rows.names), folder)


def codes(train: Path, test: Path, folder: Path) -> tuple[Path, Path]:
    """The tags are renamed to meaningless codes."""
    train_rows, test_rows = read_tagged(train, test)
    numbers = np.random.default_rng(0).permutation(len(test_rows.names))
    return _write(train_rows, test_rows, np.char.add("t", numbers.astype(str)), folder)


def apart(train: Path, test: Path, folder: Path) -> tuple[Path, Path]:
    """The training rows whose text is in the test file are dropped."""
    train_rows, test_rows = read_tagged(train, test)
    kept = train_rows.take(np.flatnonzero(~np.isin(train_rows.duplicates, test_rows.duplicates)))
    return _write(kept, test_rows, np.array(test_rows.names), folder)


def generate_labels(folder: Path, count: int) -> None:
    """Two rows for each tag. A row has three of its tag's four words, among five others."""
    rng, words = np.random.default_rng(0), random_words(300_000)
    tag_words = rng.integers(len(words), size=(count, 4))
    tags = np.append(rng.permutation(2 * count) % count, rng.integers(count, size=TEST_ROWS))
    keywords = rng.permuted(tag_words[tags], axis=1)[:, :3]
    text = rng.permuted(np.hstack([keywords, zipf(rng, len(words), (len(tags), 5))]), axis=1)
    write_split(
        pd.DataFrame({"text": joined(words[text]), "tags": [f"t{n}" for n in tags]}), folder
    )


def read_tagged(train: Path, test: Path) -> tuple[Corpus, Corpus]:
    """The test rows' tags are numbered as in training, with the unseen ones last."""
    train_rows, test_rows = (TASKS["tagging"].read(path, ReadOptions()) for path in (train, test))
    return train_rows, Corpus(test_rows.documents, train_rows.names).with_all_names()


def for_peers(train: Path, test: Path, folder: Path) -> list[Path]:
    """JSON Lines with each row's cleaned text and the numbers of its tags, beside their names."""
    paths, parts = [folder / "train.jsonl", folder / "test.jsonl"], read_tagged(train, test)
    (folder / "names.json").write_text(json.dumps(parts[0].names), "utf-8")
    for corpus, path in zip(parts, paths, strict=True):
        rows = pd.DataFrame({"text": corpus.texts, "tags": corpus.labels.tolil().rows})
        rows.to_json(path, orient="records", lines=True)
    return paths


def _write(train: Corpus, test: Corpus, names: np.ndarray, folder: Path) -> tuple[Path, Path]:
    paths = folder / "train.parquet", folder / "test.parquet"
    for path, corpus in zip(paths, (train, test), strict=True):
        tags = [names[row].tolist() for row in corpus.labels.tolil().rows]
        corpus.documents.texts.assign(tags=tags).to_parquet(path)
    return paths


VARIANTS = {"full": full, "tenth": tenth, "codes": codes, "apart": apart}
GENERATORS = {"posts": posts, "labels": generate_labels}
