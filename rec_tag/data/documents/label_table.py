"""The table that `--labels` gives: each label with its name and description."""

import pandas as pd

from rec_tag.data.documents.labels import fold_label
from rec_tag.data.io.formats import read_table
from rec_tag.data.io.header import ExpectedNames
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError

COLUMNS = ("label", "name", "description")


def read_label_table(read_options: ReadOptions) -> pd.DataFrame:
    """Return the str `COLUMNS` in the file's order, with "" where a cell or column is missing."""
    expected, options = (
        ExpectedNames(COLUMNS, ["label"]),
        ReadOptions(encoding=read_options.encoding),
    )
    table = read_table(read_options.labels, expected, options, "--labels")
    found = {name: table.find(name) for name in COLUMNS}
    if not found["label"]:
        raise DataError(
            f"{table.name} has no column 'label', only {', '.join(table.frame.columns)}. "
            "--labels takes a table with the header label and, optionally, name and description."
        )
    if not len(table):
        raise DataError(f"{table.name} lists no labels.")
    cells = {name: table.strings(column) if column else "" for name, column in found.items()}
    labels = pd.DataFrame(cells, dtype="str").apply(lambda column: column.str.strip())
    keys = labels["label"].map(fold_label)
    if (keys == "").any():
        raise DataError(f"{table.where((keys == '').argmax())} has no label. Add one.")
    if keys.duplicated().any():
        row = keys.duplicated().argmax()
        raise DataError(
            f"{table.where(row)} lists the label {labels['label'][row]!r} again. Keep one row."
        )
    return labels
