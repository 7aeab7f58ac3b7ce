"""From the name of a row's data set to its training and test files.

`TASK/SET` is a folder under DATA that holds both, and `mind` is the folder given as `--mind`.
`SET+VARIANT` and `generated/KIND-ROWS` are made by the functions in a task's own `sets.py`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

# From a set's training and test files and a folder to write in, to the variant's two files.
Variant = Callable[[Path, Path, Path], tuple[Path, Path]]
# Writes a training file of that many rows and a test file into the folder.
Generator = Callable[[Path, int], None]


@dataclass(frozen=True)
class Sets:
    data: Path
    mind: Path
    work: Path

    variants: ClassVar[Mapping[str, Variant]] = {}
    generators: ClassVar[Mapping[str, Generator]] = {}

    def files(self, name: str) -> tuple[Path, Path]:
        """Variants are made again for each row, and generated sets only once."""
        folder, (source, _, variant) = self.work / "sets" / name, name.partition("+")
        if variant:
            folder.mkdir(parents=True, exist_ok=True)
            return self.variants[variant](*self.files(source), folder)
        if name == "mind":
            return self.mind / "train", self.mind / "dev"
        if not name.startswith("generated/"):
            folder = self.data / name
        elif not any(folder.glob("test*")):
            kind, rows = folder.name.split("-")
            folder.mkdir(parents=True, exist_ok=True)
            self.generators[kind](folder, int(rows))
        return _part(folder, "train"), _part(folder, "test")


def _part(folder: Path, name: str) -> Path:
    """A file with any extension, or a folder."""
    return min(folder.glob(f"{name}.*"), default=folder / name)
