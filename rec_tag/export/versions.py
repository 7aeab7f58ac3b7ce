"""A TF Serving base path: numbered versions, each of which appears whole or not at all."""

import errno
import shutil
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from rec_tag.errors import OptionError, StorageError
from rec_tag.export.manifest import MANIFEST, Manifest
from rec_tag.files import require_writable
from rec_tag.progress import logger


def versions(base: Path) -> list[Path]:
    """Oldest first."""
    numbered = (path for path in base.glob("[0-9]*") if path.name.isdecimal())
    return sorted(numbered, key=lambda path: int(path.name))


def resolve(path: Path) -> Path:
    """The version that `path` means: itself, or the newest in it."""
    if (path / MANIFEST).exists():
        return path
    if found := [version for version in versions(path) if version.is_dir()]:
        return found[-1]
    problem = "holds no saved model" if path.exists() else "does not exist"
    raise StorageError(f"{path} {problem}. Give the folder that training saved to (its --out).")


def require_base_path(base: Path, task: str, keep: int | None = None) -> None:
    """Serving switches to a new version at once, so it must answer the same requests."""
    if keep is not None and keep < 1:
        raise OptionError(f"--keep can't be {keep}. It should be at least 1.")
    require_writable(base)
    if (base / MANIFEST).exists():
        raise StorageError(f"{base} is one version of a model. Save to {base.parent} instead.")
    if (ours := _ours(base)) and (held := Manifest.read(ours[-1]).task) != task:
        raise StorageError(
            f"{base} holds a {held} model, and this is a {task} model. Choose another --out."
        )


def add_version(base: Path, write: Callable[[Path], None]) -> Path:
    """Let `write` fill a hidden folder, then give that folder the next free number."""
    draft = _hidden(base)
    try:
        draft.mkdir(parents=True)
        write(draft)
        while True:
            number = max((int(version.name) for version in versions(base)), default=0) + 1
            try:
                return draft.rename(base / str(number))
            except OSError as error:  # Another save may have taken the number just now.
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
    except OSError as error:
        raise StorageError(f"Can't save to {base}: {error.strerror or error}.") from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def prune(base: Path, keep: int) -> None:
    """Delete all but the newest `keep` versions. Each loses its number before its files."""
    for version in _ours(base)[:-keep]:
        try:
            with suppress(FileNotFoundError):  # Another save may be pruning too.
                shutil.rmtree(version.rename(_hidden(base)))
        except OSError as error:
            logger.warning(f"Can't delete the old version {version}: {error.strerror or error}.")


def _ours(base: Path) -> list[Path]:
    return [version for version in versions(base) if (version / MANIFEST).exists()]


def _hidden(base: Path) -> Path:
    return base / f".{uuid.uuid4().hex}.partial"
