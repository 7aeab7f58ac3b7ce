"""Where data lives: a path, a URL, a glob, or a folder with the parts of one table."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from upath import UPath

from rec_tag.data.io.web import web_path
from rec_tag.errors import DataError
from rec_tag.redaction import shown_url, without_secrets

type Location = Path | UPath

STANDARD_STREAM = "-"
DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
TABLE_SUFFIXES = (*DELIMITED_SUFFIXES, *JSON_SUFFIXES, *PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES)
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd", ".zip": "zip"}

_URL = re.compile(r"[a-z][a-z0-9+]+://\S", re.IGNORECASE)
_WEB = re.compile("https?://", re.IGNORECASE)
_QUERY = re.compile(r"\?[\w.-]+=.*")
_WILDCARD = re.compile(r"[*?\[]")
_SERIAL_NUMBER = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|\d+")
_PART_WITHOUT_SUFFIX = re.compile(r"part-\d.*|.*\d{12}")  # As Hadoop and BigQuery name them.
_LEFT_BY_SYSTEMS = ("Thumbs.db", "desktop.ini", "__MACOSX")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def is_path(source: Any) -> bool:
    """Whether `source` names files, as opposed to holding the data itself."""
    return isinstance(source, str | os.PathLike | UPath)


def is_location(text: str) -> bool:
    """Whether a string that could also be a text to score is meant as the name of data."""
    if "\n" in text or "\0" in text or not text.strip():
        return False
    if text == STANDARD_STREAM or os.path.lexists(Path(text)):
        return True
    one_word = len(text.split()) == 1
    suffixes = (*TABLE_SUFFIXES, *COMPRESSIONS, ".txt", ".xml", ".7z")
    in_folder = text.startswith(("./", "../", "~/")) or os.path.isdir(Path(text).parts[0])  # noqa: PTH112
    like_path = ("/" in text and in_folder, text.lower().endswith(suffixes))
    return all(like_path) or (one_word and (any(like_path) or bool(_URL.match(text))))


def locate(source: Any) -> Location:
    """A URL of any file system that fsspec knows, or a local path."""
    name = str(source) if isinstance(source, UPath) else os.fspath(source)
    try:
        if _WEB.match(name):
            path: Location = web_path(name, getattr(source, "storage_options", {}))
            if not _WILDCARD.search(path.name):
                path.stat()  # `exists` would not say why the server refuses.
        elif isinstance(source, UPath):
            path = source
        else:
            path = UPath(name) if _URL.match(name) else Path(name).expanduser()
            path.exists()  # A missing driver or a failed login shows here first.
    except Exception as error:  # Each driver has errors of its own, which may hold the whole URL.
        raise DataError(f"Can't read {shown_url(name)}: {reason_of(error)}.") from None
    return path


def reason_of(error: BaseException) -> str:
    """What went wrong, in the words of the system or of the server."""
    error = error.__cause__ or error
    if isinstance(error, FileNotFoundError):
        return "No such file or directory"
    reason = getattr(error, "strerror", "") or getattr(error, "message", "") or error
    return without_secrets(str(reason))


def data_suffix(name: str) -> str:
    """The suffix of the data in a file that may be compressed: `.csv` for `a.CSV.gz`."""
    path = _without_query(name)
    return Path(path.stem).suffix if path.suffix in COMPRESSIONS else path.suffix


def compression(name: str) -> str | None:
    """The compression that a file's name states."""
    return COMPRESSIONS.get(_without_query(name).suffix)


def _without_query(name: str) -> Path:
    """S3 names a version as in `a.csv?versionId=3`, and wget keeps a query in a file's name."""
    return Path(_QUERY.sub("", name.lower()))


def is_pattern(path: Location) -> bool:
    return bool(_WILDCARD.search(str(path))) and not path.exists()


def data_files(path: Location) -> list[Location]:
    """The files that hold the table at `path`, in order. None if it is another kind of folder."""
    if is_pattern(path):
        folder = next(each for each in path.parents if not is_pattern(each))
        matches = folder.glob("/".join(path.parts[len(folder.parts) :]))
        found = {file for file in _parts(matches) if not file.is_dir()}
        if not found:
            raise DataError(f"No file matches {path}.")
        return sorted(found, key=_natural_order)
    if not path.is_dir():
        return [path]
    if (path / "_delta_log").exists():
        raise DataError(f"{path} is a Delta table, whose files hold deleted rows too. Export it.")
    files = _parts(entries(path))
    alike = len({_SERIAL_NUMBER.sub("", file.name) for file in files}) == 1
    tables = all(
        data_suffix(file.name) in TABLE_SUFFIXES or _PART_WITHOUT_SUFFIX.match(file.name)
        for file in files
    )
    return sorted(files, key=_natural_order) if alike and tables else []


def partitions(file: Location, top: Location) -> dict[str, str]:
    """The columns that Spark moves into the names of folders, such as `label=sport/`."""
    pairs = (folder.partition("=") for folder in file.parts[:-1] if folder not in top.parts)
    return {unquote(key): unquote(value).replace(_NO_VALUE, "") for key, is_, value in pairs if is_}


def entries(folder: Location) -> list[Location]:
    """What a folder holds, in order, without hidden files."""
    try:
        found: list[Any] = [*folder.iterdir()]
    except OSError as error:
        raise DataError(f"Can't read {folder}: {error.strerror}.") from error
    shown = (path for path in found if path.name[0] != "." and path.name not in _LEFT_BY_SYSTEMS)
    return sorted(shown, key=lambda path: path.name)


def _parts(paths: Iterable[Location]) -> list[Location]:
    """These paths, with each partition such as `label=sport/` replaced by its files."""
    return [
        file
        for entry in filter(_is_data, paths)
        for file in (_parts(entries(entry)) if "=" in entry.name and entry.is_dir() else [entry])
    ]


def _is_data(path: Location) -> bool:
    """Spark leaves `_SUCCESS` and checksums beside its parts, and Excel a lock file."""
    return not path.name.startswith((".", "_", "~$"))


def _natural_order(path: Location) -> str:
    """Part 10 comes after part 9."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(path))
