"""A disk cache of text vectors: one SQLite file per encoder, which holds hashes and no text."""

import hashlib
import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from rec_tag.contracts import TextEncoder
from rec_tag.files import cache_folder
from rec_tag.progress import logger

_LOOKUPS_PER_QUERY = 900
_TEXTS_PER_WRITE = 50_000  # A killed run loses no more work than this.
# Our statements are fixed, so a plain SQLITE_ERROR means that the table is not the one we made.
_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}


def cached_vectors(
    encoder: TextEncoder,
    texts: Sequence[str],
    everywhere: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> np.ndarray:
    """[N, D] float32. Only texts that this encoder has never met are encoded, once each.

    `everywhere` narrows a mask of cached texts to those in every worker's cache, so that the
    workers agree on what is left to encode.
    """
    if encoder.key is None:
        return encoder.encode_all(texts)
    row_of: dict[str, int] = {}
    rows = [row_of.setdefault(text, len(row_of)) for text in texts]
    distinct = list(row_of)
    hashes = [hashlib.sha256(text.encode(errors="surrogatepass")).digest() for text in distinct]
    path = cache_folder() / "vectors" / f"{encoder.key}.sqlite"

    vectors = np.empty((len(distinct), encoder.dimensions), np.float32)
    found = np.zeros(len(distinct), bool)
    with _skipped_on_failure(path):
        for row, vector in _read(path, hashes):
            vectors[row], found[row] = vector, True

    missing = np.flatnonzero(~everywhere(found))
    for start in range(0, len(missing), _TEXTS_PER_WRITE):
        new = missing[start : start + _TEXTS_PER_WRITE]
        if len(missing) > _TEXTS_PER_WRITE:
            logger.info(
                f"Encoding texts {start + 1:,} to {start + len(new):,} of {len(missing):,}."
            )
        vectors[new] = encoder.encode_all([distinct[row] for row in new])
        with _skipped_on_failure(path):
            _write(path, [hashes[row] for row in new], vectors[new])
    return vectors if len(distinct) == len(rows) else vectors[rows]


def _read(path: Path, hashes: list[bytes]) -> Iterator[tuple[int, np.ndarray]]:
    """The sound entries among `hashes`, each with its place in that list."""
    if not path.exists():
        return
    with closing(_connect(path)) as database:
        for start in range(0, len(hashes), _LOOKUPS_PER_QUERY):
            wanted = hashes[start : start + _LOOKUPS_PER_QUERY]
            row_of = {text_hash: row for row, text_hash in enumerate(wanted, start)}
            entries = database.execute(
                "SELECT hash, CAST(vector AS BLOB), checksum FROM vectors "
                f"WHERE hash IN ({','.join('?' * len(wanted))}) AND vector NOT NULL",
                wanted,
            )
            for text_hash, vector, checksum in entries:
                if text_hash in row_of and zlib.crc32(text_hash + vector) == checksum:
                    yield row_of[text_hash], np.frombuffer(vector, np.float32)


def _write(path: Path, hashes: list[bytes], vectors: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    entries = (
        (text_hash, vector, zlib.crc32(text_hash + vector))
        for text_hash, vector in zip(hashes, map(np.ndarray.tobytes, vectors), strict=True)
    )
    with closing(_connect(path)) as database, database:  # One transaction: all of it or nothing.
        database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", entries)


def _connect(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=30)
    try:
        database.executescript(
            "PRAGMA page_size = 16384; PRAGMA cache_size = -65536;"
            "CREATE TABLE IF NOT EXISTS vectors (hash BLOB PRIMARY KEY, vector BLOB, checksum INT)"
        )
    except sqlite3.Error:
        database.close()
        raise
    return database


@contextmanager
def _skipped_on_failure(path: Path) -> Iterator[None]:
    """A cache that fails costs time and nothing else. A damaged file makes way for a new one."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:
            logger.info(f"The vector cache {path} is damaged, and will be rebuilt.")
            with suppress(OSError):
                path.unlink()
        else:
            logger.info(f"Can't use the vector cache {path} ({error}). REC_TAG_CACHE moves it.")
