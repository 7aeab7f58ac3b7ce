import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from rec_tag.encoders.cache import cached_vectors


class Recorder:
    """An encoder that notes what it is asked for."""

    dimensions = 64

    def __init__(self, key="one"):
        self.key, self.asked = key, []

    def encode_all(self, texts):
        self.asked += texts
        numbers = [zlib.crc32(ascii((self.key, text)).encode()) % 10**6 for text in texts]
        return np.add.outer(numbers, np.arange(self.dimensions)).astype(np.float32)


def encoded_anew(texts, key="one"):
    """Check the vectors, and return the texts that the cache did not have."""
    encoder = Recorder(key)
    expected = Recorder(key).encode_all(texts)
    np.testing.assert_array_equal(cached_vectors(encoder, texts), expected, strict=True)
    return encoder.asked


def start(code):
    prelude = "from tests.encoders.test_cache import *\n"
    return subprocess.Popen([sys.executable, "-c", prelude + code], cwd=Path(__file__).parents[2])


@pytest.fixture(autouse=True)
def cache_file(tmp_path, monkeypatch):
    monkeypatch.setenv("REC_TAG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/vectors/one.sqlite"


def test_each_text_is_encoded_once_per_encoder():
    assert encoded_anew([]) == []
    assert encoded_anew(["a", "b", "a", ""]) == ["a", "b", ""]
    assert encoded_anew(["\ud800", "b", "A", "a"]) == ["\ud800", "A"]
    assert encoded_anew(["a"], key="two") == ["a"]


def test_no_text_is_stored(cache_file):
    encoded_anew(["a private title"])
    assert b"private" not in cache_file.read_bytes()


@pytest.mark.parametrize("damage", ["zeroblob(256)", "x'00'", "NULL", "'text'"])
def test_a_damaged_entry_is_rebuilt(cache_file, damage):
    encoded_anew(["a", "b"])
    with closing(sqlite3.connect(cache_file)) as database, database:
        database.execute(f"UPDATE vectors SET vector = {damage} WHERE rowid = 1")
    assert encoded_anew(["a", "b"]) == ["a"]
    assert encoded_anew(["a", "b"]) == []


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"junk" * 999,
        lambda data: data[:20_000],
        lambda data: data.replace(b"checksum", b"checksun"),
    ],
    ids=["overwritten", "cut short", "altered schema"],
)
def test_a_damaged_file_is_rebuilt(cache_file, damage):
    encoded_anew(["a", "b"])
    cache_file.write_bytes(damage(cache_file.read_bytes()))
    assert encoded_anew(["a", "b"]) == ["a", "b"]
    assert encoded_anew(["a", "b"]) == []


def test_an_unwritable_cache_only_costs_time(tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert encoded_anew(["a"]) == encoded_anew(["a"]) == ["a"]


def test_two_processes_share_the_cache():
    code = "for n in range(20): encoded_anew([f'{n} {i}' for i in range(FIRST, 100, 2)])"
    writers = [start(code.replace("FIRST", first)) for first in "01"]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert encoded_anew([f"{n} {i}" for n in range(20) for i in range(100)]) == []


def test_a_kill_during_a_write_keeps_earlier_entries_only():
    encoded_anew(["earlier"])
    killed_at_second_entry = """
import os, types
from rec_tag.encoders import cache
checksums = [lambda data: os.kill(os.getpid(), 9), zlib.crc32]
cache.zlib = types.SimpleNamespace(crc32=lambda data: checksums.pop()(data))
cached_vectors(Recorder(), ["a", "b"])
"""
    assert start(killed_at_second_entry).wait() == -9
    assert encoded_anew(["earlier", "a", "b"]) == ["a", "b"]
