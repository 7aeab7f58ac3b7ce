import csv

import pandas as pd
import pytest

from rec_tag.data.documents.reader import read_documents
from rec_tag.data.documents.review_files import with_review_columns, write_review_file
from rec_tag.data.read_options import ReadOptions

TEXTS = ["=SUM(A1) is odd", "'=quoted", "-5", "@anna, café?", 'two\nlines, "quoted"', "- a list"]


def sheet(rows, **labels):
    return with_review_columns(
        rows, {"suggested": ["x"] * len(rows), "score": [0.5] * len(rows)}
    ).assign(**labels)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_filled_file_means_what_its_rows_did(tmp_path, suffix):
    rows = pd.DataFrame({"text": TEXTS, "score": list("123123")})
    write_review_file(sheet(rows, label=["+ve", "-ve"] * 3), path := tmp_path / f"a.{suffix}")
    read = read_documents(path, ReadOptions(features=("score",)), multi_label=False)
    assert read.joined() == TEXTS
    assert read.labels == [("+ve",), ("-ve",)] * 3
    assert read.features["score"].tolist() == list("123123")


def test_a_spreadsheet_runs_no_cell(tmp_path):
    write_review_file(sheet(pd.DataFrame({"=text": TEXTS})), path := tmp_path / "a.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert [cell for cell in cells if cell.startswith(tuple("=+-@"))] == ["-5"]


def test_rounds_join_the_first_file_and_unfilled_rows_are_no_examples(tmp_path):
    pd.DataFrame({"text": ["one", "two"], "tags": ["a", ""]}).to_csv(
        tmp_path / "0.csv", index=False
    )
    write_review_file(
        sheet(pd.DataFrame({"text": ["three", "four"]}), tags=["b", ""]), tmp_path / "1.csv"
    )

    def texts(**options):
        return read_documents(tmp_path / "*.csv", ReadOptions(**options), multi_label=True).joined()

    assert texts() == ["one", "two", "three"]
    assert texts(untagged="keep") == ["one", "two", "three", "four"]
