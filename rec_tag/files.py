"""Writing files so that a crash leaves nothing half-written under a final name."""

import fcntl
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from rec_tag.errors import StorageError

_DRAFTS = f".{'[0-9a-f]' * 32}.partial*"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` if the block finishes."""
    try:
        with draft_in(path.parent, path.suffix) as draft:
            yield draft
            draft.replace(path)
    except OSError as error:
        raise StorageError(f"Can't write {path}: {error.strerror or error}.") from error


@contextmanager
def draft_in(folder: Path, suffix: str = "") -> Iterator[Path]:
    """Yield an unused hidden path in `folder`. Whatever is there after the block is deleted.

    A writer holds a lock for as long as it has a draft, and the system frees the locks of a
    process that is killed. The drafts of such processes are deleted first.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for other in folder.glob(_DRAFTS):
        with suppress(OSError), _lock_of(other).open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _delete(other)

    draft = folder / f".{uuid.uuid4().hex}.partial{suffix}"
    with _lock_of(draft).open("a") as lock:
        try:
            with suppress(OSError):  # On a file system without locks, no draft looks abandoned.
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield draft
        finally:
            _delete(draft)


def require_writable(folder: Path) -> None:
    """Fail now, and not after the work, if `folder` can't be made or written to."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise StorageError(f"Can't write to {folder}: {nearest} is a file. Choose another path.")
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise StorageError(
            f"Can't write to {folder}: {error.strerror}. Choose another path."
        ) from error


def cache_folder() -> Path:
    """Where vectors and unpacked downloads are kept. All of it can be made again."""
    return Path(os.environ.get("REC_TAG_CACHE") or platformdirs.user_cache_dir("rec_tag"))


def _lock_of(draft: Path) -> Path:
    return draft.with_name(draft.name.partition(".partial")[0] + ".lock")


def _delete(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft, ignore_errors=True)
    else:
        draft.unlink(missing_ok=True)
    _lock_of(draft).unlink(missing_ok=True)
