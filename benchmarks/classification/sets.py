"""The variants of the classification sets, and the generated one."""

from pathlib import Path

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


VARIANTS: dict[str, Variant] = {}
GENERATORS = {"posts": posts}
