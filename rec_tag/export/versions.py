"""A TF Serving base path: numbered versions, each of which appears whole or not at all."""

import errno
import fcntl
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from rec_tag.errors import OptionError, StorageError
from rec_tag.export.manifest import MANIFEST, Manifest
from rec_tag.files import draft_in, require_writable
from rec_tag.progress import logger

_locked: ContextVar[tuple[Path, ...]] = ContextVar("locked", default=())


class SupersededError(StorageError):
    """The version that a save was meant to follow is no longer the newest."""


def versions(base: Path) -> list[Path]:
    """The numbered entries of a base path, oldest first."""
    numbered = (path for path in base.glob("[0-9]*") if path.name.isdecimal())
    return sorted(numbered, key=lambda path: int(path.name))


def models(base: Path) -> list[Path]:
    """The versions that rec_tag saved, oldest first."""
    return [version for version in versions(base) if (version / MANIFEST).exists()]


def resolve(path: Path) -> Path:
    """The version that `path` means: itself, or the newest in it."""
    if (path / MANIFEST).exists():
        return path
    if found := [version for version in versions(path) if version.is_dir()]:
        return found[-1]
    problem = "holds no saved model" if path.exists() else "does not exist"
    raise StorageError(f"{path} {problem}. Give the folder that training saved to (its --out).")


def model_name(path: Path) -> str:
    """The name that a base path, or one of its versions, is served under: the base path's."""
    path = Path(os.path.abspath(path))  # noqa: PTH100  `resolve` would rename a link.
    return path.parent.name if path.name.isdecimal() and (path / MANIFEST).exists() else path.name


def require_base_path(
    base: Path, task: str, keep: int | None = None, generated_sample: bool = False
) -> None:
    """Refuse a folder where a new version would do harm, since Serving switches to it at once."""
    if keep is not None and keep < 1:
        raise OptionError(f"--keep can't be {keep}. It should be at least 1.")
    require_writable(base)
    if (base / MANIFEST).exists():
        raise StorageError(f"{base} is one version of a model. Save to {base.parent} instead.")
    if (ours := models(base)) and (held := Manifest.read(ours[-1]).task) != task:
        raise StorageError(
            f"{base} holds a {held} model, and this is a {task} model. Choose another --out."
        )
    if generated_sample and not all(map(_is_sample, versions(base))):
        raise StorageError(
            f"{base} holds a model of real data, and this one learns from the generated sample. "
            "Add --data, or choose another --out."
        )


def add_version(base: Path, write: Callable[[Path], None], after: Path | None = None) -> Path:
    """Let `write` fill a hidden folder, then give that folder the next number.

    Args:
        base: The base path, which is made if need be.
        write: Fills the folder that it is given.
        after: The version of `base` that the new one was derived from. If given, the new one is
            published only as its direct successor, so it never outranks a later training's.

    Returns:
        The new version's folder.

    Raises:
        SupersededError: `after` is no longer the newest version. Nothing was published.
        StorageError: The files can't be written.
    """
    try:
        with draft_in(base) as draft:
            draft.mkdir()
            write(draft)
            _flush(draft.rglob("*"))
            with locked(base):
                return _give_next_number(draft, after)
    except OSError as error:
        raise StorageError(f"Can't save to {base}: {error.strerror or error}.") from error


def _give_next_number(draft: Path, after: Path | None) -> Path:
    base = draft.parent
    while True:
        newest = max((int(version.name) for version in versions(base)), default=0)
        if after is not None and newest != int(after.name):
            raise SupersededError(
                f"Nothing was saved: this model comes from {after}, which is no longer "
                f"the newest version. Load {base} again, and repeat the refresh."
            )
        try:
            # Even with no lock, the rename lets exactly one of two saves have a number.
            return draft.rename(base / str(newest + 1))
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise


@contextmanager
def locked(base: Path) -> Iterator[None]:
    """Inside the block, other threads and processes wait to add a version to `base`."""
    if base in _locked.get():
        yield
        return
    base.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(base, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some file systems have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        with _locked.set((*_locked.get(), base)):
            yield
    finally:
        os.close(descriptor)


def prune(base: Path, keep: int) -> None:
    """Delete all but the newest `keep` versions, and the one that a rollback would need.

    Each loses its number before its files.
    """
    found = models(base)
    spared = _last_of_previous_training(found) if len(found) > keep else None
    for version in found[:-keep]:
        if version == spared:
            continue
        try:
            _flush([base])
            # Another save may be pruning too.
            with suppress(FileNotFoundError), draft_in(base) as hidden:
                shutil.rmtree(version.rename(hidden))
        except OSError as error:
            logger.warning(f"Can't delete the old version {version}: {error.strerror or error}.")


def _flush(paths: Iterable[Path]) -> None:
    """Put them on the disk, so that a power cut can't leave an empty version as the only one."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _last_of_previous_training(found: list[Path]) -> Path | None:
    latest = _training(found[-1])
    return next((each for each in reversed(found) if _training(each) not in (latest, None)), None)


def _training(version: Path) -> str | None:
    """What a training's refreshed versions have in common. None if the version is damaged."""
    try:
        manifest = Manifest.read(version)
    except StorageError:
        return None
    return manifest.trained_at or repr((manifest.model, manifest.metrics, manifest.history))


def _is_sample(version: Path) -> bool:
    return (version / MANIFEST).exists() and Manifest.read(version).generated_sample
