"""Input past a limit is refused by a process with little memory and processor time."""

import gzip
import resource
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.click_files import write_mind


def endless_line(folder):
    with (folder / "posts.csv").open("wb") as file:
        file.write(b"text,label\n" + b"a" * 2**25)
        file.truncate(2**32)  # Sparse, so it takes no room.
    return "svm", "posts.csv"


def archive(folder):
    (folder / "posts.csv.gz").write_bytes(gzip.compress(b"a,b\n" * 2**22) * 1000)
    return "svm", "posts.csv.gz"


def parquet(folder):
    empty = pa.table(dict.fromkeys(["text", "label"], pa.nulls(2**24)))
    with pq.ParquetWriter(folder / "posts.parquet", empty.schema) as writer:
        for _ in range(10):
            writer.write_table(empty)
    return "svm", "posts.parquet"


def candidates(folder):
    write_mind(folder / "log", ["1\tU\t1\tN1\t" + "N2-0 " * 2_000_000])
    return "rnn", "log"


def classes(folder):
    (folder / "posts.csv").write_text("text,label\n" + "".join(f"a,{n}\n" for n in range(50_000)))
    return "svm", "posts.csv"


def entities(folder):
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    posts = '<posts><row Id="1" PostTypeId="1" Title="&e12;" Body="" Tags="|a|"/></posts>'
    (folder / "Posts.xml").write_text(f'<!DOCTYPE posts [<!ENTITY e0 "a">{levels}]>{posts}')
    return "ovr_svm", "Posts.xml"


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


@pytest.mark.parametrize("write", [endless_line, archive, parquet, candidates, classes, entities])
def test_the_refusal_names_the_file_and_the_limit(write, tmp_path):
    model, data = write(tmp_path)
    command = [sys.executable, "-m", "rec_tag.train", model, "--data", data]
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=cap)
    assert refused.returncode == 2 and refused.stderr.splitlines()[-1].startswith(f"error: {data}")
    assert ("DOCTYPE" if write is entities else "limit") in refused.stderr
