import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from rec_tag.data.io.predictions import require_output, write_predictions
from rec_tag.errors import OptionError

RECORDS = [
    {"id": 1, "label": None, "score": 0.25, "labels": [], "scores": []},
    {"id": 2, "label": "=a", "score": 0.5, "labels": ["=a", "b"], "scores": [0.5, 0.25]},
]
PARTS = [pd.DataFrame([record]) for record in RECORDS]


def test_every_format_keeps_nulls_and_lists(tmp_path, capsys):
    for name in ("a.parquet", "a.jsonl", "a.csv"):
        assert write_predictions(PARTS, tmp_path / name) == 2
    assert write_predictions(PARTS, Path("-")) == 2
    lines = (tmp_path / "a.jsonl").read_text()
    assert capsys.readouterr().out == lines
    assert list(map(json.loads, lines.splitlines())) == RECORDS
    assert pq.read_table(tmp_path / "a.parquet").to_pylist() == RECORDS
    assert (tmp_path / "a.csv").read_text().splitlines()[1:] == [
        "1,,0.25,[],[]",
        '2,\'=a,0.5,"[""=a"", ""b""]","[0.5, 0.25]"',
    ]


def test_a_missing_label_in_a_column_of_strings_is_null(capsys):
    write_predictions([pd.DataFrame({"label": ["a", None]}, dtype="str")], Path("-"))
    assert capsys.readouterr().out == '{"label": "a"}\n{"label": null}\n'


@pytest.mark.parametrize("source", ["", "/*.csv", "/part-1.csv"])
def test_a_part_of_the_input_is_not_overwritten(tmp_path, source):
    for number in range(2):
        (tmp_path / f"part-{number}.csv").write_text("text\n")
    require_output(tmp_path / "out.jsonl", [f"{tmp_path}{source}", "memory://a.csv", "-"])
    with pytest.raises(OptionError, match="would overwrite the input"):
        require_output(tmp_path / "part-1.csv", [f"{tmp_path}{source}"])
