"""Opening a file that may be compressed. Nothing is ever unpacked to disk."""

import io
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

from fsspec.compression import compr as decompressors

from rec_tag.data.io import limits, locations, web
from rec_tag.data.io.locations import Location, data_suffix
from rec_tag.errors import DataError

_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, ZstdError)
_GZIP = b"\x1f\x8b"


@contextmanager
def opened(path: Location) -> Iterator[tuple[io.BufferedReader, str]]:
    """Yield the unpacked bytes of `path` and their own suffix, such as `.csv` for `a.csv.gz`."""
    suffix = data_suffix(path.name)
    try:
        with buffered(path.open("rb")) as file:
            # BigQuery compresses its exports without changing their names.
            gzipped = file.peek().startswith(_GZIP)
            compression = "gzip" if gzipped else locations.compression(path.name)
            if compression == "zip":
                with _zip_member(file, path) as member:
                    yield buffered(member), data_suffix(member.name)
            elif compression:
                _count_unpacked(path, compression, suffix)
                yield buffered(_unpacking(file, compression)), suffix
            else:
                yield file, suffix
    except _DAMAGE as error:
        raise unreadable(path, error) from error
    except web.aiohttp.ClientError as error:
        raise DataError(f"Can't read {path}: {locations.reason_of(error)}.") from None


def buffered(stream: Any) -> io.BufferedReader:
    """The same bytes, with `peek`."""
    return stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)


def unreadable(path: object, error: Exception) -> DataError:
    reason = getattr(error, "strerror", None)
    if isinstance(error, FileNotFoundError):
        reason = "No such file or directory"
    return DataError(
        f"Can't read {path}: {reason or f'it is damaged or not what its name says ({error})'}."
    )


def unpacked_limit(path: Location, suffix: str = "") -> int:
    allowed = max(limits.ALWAYS_UNPACKED_BYTES, limits.MAX_PACKING_RATIO * path.stat().st_size)
    # Most of a Stack Exchange dump is passed over, and never held.
    return allowed if suffix == ".xml" else min(allowed, limits.MAX_UNPACKED_BYTES)


def require_unpackable(
    path: Location,
    size: int,
    suffix: str = "",
    remedy: str = "unpack it yourself and give the file inside",
) -> None:
    """Refuse `size` bytes of data with this `suffix` if they are out of proportion to the file."""
    if size > (allowed := unpacked_limit(path, suffix)):
        raise DataError(
            f"{path} unpacks to more than {allowed // 2**20:,} MiB, the limit for an archive of "
            f"its size. If you trust it, {remedy}."
        )


def _unpacking(file: IO[bytes], compression: str) -> IO[bytes]:
    return decompressors[compression](file, mode="rb")


def _count_unpacked(path: Location, compression: str, suffix: str) -> None:
    """These formats don't state their size, and counting is far quicker than parsing."""
    size = 0
    with path.open("rb") as file, _unpacking(file, compression) as stream:
        while block := stream.read(2**24):
            size += len(block)
            require_unpackable(path, size, suffix)


def _zip_member(file: IO[bytes], path: Location) -> IO[bytes]:
    try:
        archive = zipfile.ZipFile(file)
        members = [member for member in archive.infolist() if _holds_data(member)]
        if len(members) != 1:
            names = ", ".join(member.filename for member in members[:5]) or "none"
            raise DataError(
                f"{path} should hold one data file but holds {len(members)} ({names}). "
                "Unpack it and give the one to read."
            )
        require_unpackable(path, members[0].file_size, data_suffix(members[0].filename))
        return archive.open(members[0].filename)
    except DataError:
        raise
    except (RuntimeError, ValueError) as error:  # A password, an unknown method, a broken index.
        raise DataError(f"Can't unpack {path}: {error}. Unpack it yourself.") from error


def _holds_data(member: zipfile.ZipInfo) -> bool:
    name = PurePosixPath(member.filename).name.lower()
    return not member.filename.endswith("/") and not name.startswith((".", "readme", "licen"))
