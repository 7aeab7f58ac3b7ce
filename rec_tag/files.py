"""Writing files so that a crash leaves nothing half-written under a final name."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from rec_tag.errors import StorageError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` if the block finishes."""
    draft = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"Can't write {path}: {error.strerror or error}.") from error


def require_writable(folder: Path) -> None:
    """Fail now, and not after the work, if `folder` can't be made or written to."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise StorageError(f"Can't write to {folder}: {nearest} is a file. Choose another path.")
    probe = nearest / f".{uuid.uuid4().hex}.partial"
    try:
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise StorageError(
            f"Can't write to {folder}: {error.strerror}. Choose another path."
        ) from error


def cache_folder() -> Path:
    """Where vectors and unpacked downloads are kept. All of it can be made again."""
    return Path(os.environ.get("REC_TAG_CACHE") or platformdirs.user_cache_dir("rec_tag"))
