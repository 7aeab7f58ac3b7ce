"""fastText's format: a text on each line, with words such as `__label__bread` as its labels."""

import re
from collections.abc import Iterator

import pandas as pd

from rec_tag.data.io.lines import Lines
from rec_tag.data.io.tables import Table, batches

PREFIX = "__label__"
# fastText's own sample scripts write `__label__a , text`.
_LABEL = re.compile(rf"(?<!\S){PREFIX}(\S*)\s*(?:,\s+)?")


def has_labels(line: str) -> bool:
    return bool(_LABEL.search(line))


def fasttext_parts(lines: Lines, name: str) -> Iterator[Table]:
    for places, batch in batches(entry for entry in lines if entry[1].strip()):
        texts = [_LABEL.sub("", line).strip() for line in batch]
        labels = [_LABEL.findall(line) for line in batch]
        frame = pd.DataFrame({"text": texts, "labels": labels}, dtype=object)
        yield Table(frame, name, places, whole_texts=True)
