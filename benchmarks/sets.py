"""From a row's name for its data to a training and a test file.

`tagging/SET` is a folder with both. `+full` takes its larger training file and `+tenth` a tenth of
that; `+codes` renames the tags to meaningless codes; `+apart` drops the training rows whose text is
in the test file. `mind+titles` drops all but the titles, and `mind+clicks` the non-clicks.
`generated/KIND-ROWS` is made by `generated.py`.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import generated
from rec_tag.data.read_options import ReadOptions
from rec_tag.tasks import TASKS
from rec_tag.tasks.documents.corpus import Corpus


def files(name: str, data: Path, mind: Path, work: Path) -> tuple[Path, Path]:
    made, (source, _, change) = work / "sets" / name, name.partition("+")
    if source == "mind":
        return _changed_log(
            mind / "train", change, made
        ) if change else mind / "train", mind / "dev"
    if not any(made.glob("test*")):
        if name.startswith("generated/"):
            kind, rows = made.name.split("-")
            made.mkdir(parents=True, exist_ok=True)
            getattr(generated, kind)(made, int(rows))
        else:
            train = "train-full.*" if change in ("full", "tenth") else "train.*"
            pair = min((data / source).glob(train)), min((data / source).glob("test.*"))
            if change in ("", "full"):
                return pair
            _write_changed(*pair, change, made)
    return min(made.glob("train*")), min(made.glob("test*"))


def read_tagged(train: Path, test: Path) -> tuple[Corpus, Corpus]:
    """The test rows' tags are numbered as in training, with the unseen ones last."""
    learned, scored = (TASKS["tagging"].read(path, ReadOptions()) for path in (train, test))
    return learned, Corpus(scored.documents, learned.names).with_all_names()


def for_peers(train: Path, test: Path, folder: Path) -> list[Path]:
    """JSON Lines with each row's cleaned text and the numbers of its tags."""
    paths = [folder / "train.jsonl", folder / "test.jsonl"]
    for corpus, path in zip(read_tagged(train, test), paths, strict=True):
        rows = pd.DataFrame({"text": corpus.texts, "tags": corpus.labels.tolil().rows})
        rows.to_json(path, orient="records", lines=True)
    return paths


def joined(train: Path, test: Path, folder: Path) -> Path:
    parts = [TASKS["classification"].read(path, ReadOptions()).documents for path in (train, test)]
    both = parts[0].concat(parts[1])
    folder.mkdir(parents=True, exist_ok=True)
    both.texts.assign(label=[label for (label,) in both.labels]).to_parquet(folder / "all.parquet")
    return folder / "all.parquet"


def _write_changed(train: Path, test: Path, change: str, folder: Path) -> None:
    learned, scored = read_tagged(train, test)
    names, rng = np.array(scored.names), np.random.default_rng(0)
    if change == "codes":
        names = np.char.add("t", rng.permutation(len(names)).astype(str))
    elif change == "apart":
        learned = learned.take(np.flatnonzero(~np.isin(learned.groups, scored.groups)))
    else:
        learned = learned.sample(len(learned) // 10, rng)
    folder.mkdir(parents=True, exist_ok=True)
    for part, corpus in (("train", learned), ("test", scored)):
        tags = [names[row].tolist() for row in corpus.labels.tolil().rows]
        corpus.documents.texts.assign(tags=tags).to_parquet(folder / f"{part}.parquet")


def _changed_log(train: Path, change: str, folder: Path) -> Path:
    news, lines = ((train / name).read_text("utf-8") for name in ("news.tsv", "behaviors.tsv"))
    if change == "titles":
        news = re.sub(r"(?m)^([^\t]*)\t[^\t]*\t[^\t]*(\t[^\t\n]*).*", r"\1\t\t\2", news)
    else:
        lines = re.sub(r"[^\s]+-0\b ?", "", lines)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "news.tsv").write_text(news, "utf-8")
    (folder / "behaviors.tsv").write_text(lines, "utf-8")
    return folder
