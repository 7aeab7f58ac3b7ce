"""A saved version's folder as bytes, and back. This is what a pickled Model holds."""

import io
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def pack(folder: Path) -> bytes:
    """An uncompressed zip file of `folder`: weights barely compress."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(folder.rglob("*")):
            # Entries get no time of their own, so equal folders give equal bytes.
            if path.is_file():
                name = path.relative_to(folder).as_posix()
                archive.writestr(zipfile.ZipInfo(name), path.read_bytes())
    return buffer.getvalue()


@contextmanager
def unpacked(packed: bytes) -> Iterator[Path]:
    """The folder that `pack` was given, for as long as the block lasts."""
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(io.BytesIO(packed)) as archive:
        archive.extractall(folder)
        yield Path(folder)
