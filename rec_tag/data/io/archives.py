"""Opening a file that may be compressed. Nothing is ever unpacked to disk."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from rec_tag.data.io import limits
from rec_tag.errors import DataError

_COMPRESSED: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@contextmanager
def opened(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """Yield the unpacked bytes of `path` and their own suffix, such as `.csv` for `a.csv.gz`."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".zip":
            with _zip_member(path) as member:
                yield member, PurePosixPath(member.name).suffix.lower()
        elif suffix in _COMPRESSED:
            with _COMPRESSED[suffix](path) as stream:
                # These formats don't state their size, and counting is far quicker than parsing.
                while stream.read(2**20):
                    require_unpackable(path, stream.tell())
                stream.seek(0)
                yield stream, Path(path.stem).suffix.lower()
        else:
            with path.open("rb") as stream:
                yield stream, suffix
    except _DAMAGE as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: Exception) -> DataError:
    reason = getattr(error, "strerror", None)
    return DataError(
        f"Can't read {path}: {reason or f'it is damaged or not what its name says ({error})'}."
    )


def require_unpackable(
    path: Path, size: int, remedy: str = "unpack it yourself and give the file inside"
) -> None:
    in_proportion = limits.MAX_PACKING_RATIO * path.stat().st_size
    allowed = min(limits.MAX_UNPACKED_BYTES, max(limits.ALWAYS_UNPACKED_BYTES, in_proportion))
    if size > allowed:
        raise DataError(
            f"{path} unpacks to more than {allowed // 2**20:,} MiB, the limit for an archive of "
            f"its size. If you trust it, {remedy}."
        )


@contextmanager
def _zip_member(path: Path) -> Iterator[IO[bytes]]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if _holds_data(member)]
            if len(members) != 1:
                names = ", ".join(member.filename for member in members[:5]) or "none"
                raise DataError(
                    f"{path} should hold one data file but holds {len(members)} ({names}). "
                    "Unpack it and give the one to read."
                )
            require_unpackable(path, members[0].file_size)
            stream = archive.open(members[0].filename)
    except (RuntimeError, UnicodeError) as error:  # A password, an unknown method, a broken name.
        raise DataError(f"Can't unpack {path}: {error}. Unpack it yourself.") from error
    with stream:
        yield stream


def _holds_data(member: zipfile.ZipInfo) -> bool:
    name = PurePosixPath(member.filename).name.lower()
    return not member.filename.endswith("/") and not name.startswith((".", "readme", "licen"))
