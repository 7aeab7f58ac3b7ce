"""What a run has finished so far, kept on disk so that `--resume` can go on from there."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import numpy as np

from rec_tag.contracts import Arrays
from rec_tag.errors import StorageError
from rec_tag.files import replacing
from rec_tag.progress import logger


class Checkpoints:
    """Named sets of arrays. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._made = [] if folder is None else [p for p in folder.parents if not p.exists()]

    @classmethod
    def of_run(cls, out: Path, fingerprint: str, resume: bool) -> Checkpoints:
        """Each run has its own folder, named for its data and options."""
        # TF Serving ignores what isn't a number in a base path.
        folder = out / ".checkpoints" / fingerprint
        if not resume:
            shutil.rmtree(folder, ignore_errors=True)
        elif folder.is_dir():
            logger.info(f"Resuming from {folder}.")
        elif any(folder.parent.glob("*/*.npz")):
            raise StorageError(
                f"The checkpoint in {folder.parent} is of a run with other data or options. "
                "Repeat that run's command, or leave out --resume to start anew."
            )
        else:
            logger.info(f"{out} has no checkpoint, so training starts from the beginning.")
        return cls(folder)

    def read(self, name: str) -> dict[str, np.ndarray] | None:
        """The arrays that were last written under `name`, if any were."""
        if self.folder is None or not (path := _path(self.folder, name)).exists():
            return None
        with np.load(path, allow_pickle=False) as stored:
            return dict(stored)

    def write(self, name: str, arrays: Arrays) -> None:
        """Replace the arrays under `name`, all at once."""
        if self.folder is not None:
            with replacing(_path(self.folder, name)) as draft:
                np.savez(draft, allow_pickle=False, **arrays)

    def discard(self) -> None:
        """Delete this run's checkpoints, and the empty folders that were made for them."""
        if self.folder is not None:
            shutil.rmtree(self.folder, ignore_errors=True)
            with suppress(OSError):  # They stay if they hold anything else.
                for parent in self._made or [self.folder.parent]:
                    parent.rmdir()


def numbered(prefix: str, arrays: list[np.ndarray]) -> dict[str, np.ndarray]:
    """A list as named arrays: `prefix/0`, `prefix/1` and so on."""
    return {f"{prefix}/{index}": array for index, array in enumerate(arrays)}


def unnumbered(prefix: str, stored: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """The list that `numbered` was given."""
    count = sum(key.startswith(f"{prefix}/") for key in stored)
    return [stored[f"{prefix}/{index}"] for index in range(count)]


def _path(folder: Path, name: str) -> Path:
    return folder / f"{quote(name, safe='')}.npz"
