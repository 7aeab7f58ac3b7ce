"""fastText's format: a text on each line, with words such as `__label__bread` as its labels."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from rec_tag.data.io.lines import Lines
from rec_tag.data.io.table import Table, batches
from rec_tag.errors import DataError

PREFIX = "__label__"
# People put commas between labels, and fastText's own sample scripts write `__label__a , text`.
_LABEL = re.compile(rf"(?<![^\s,]){PREFIX}(\S*?)(?:,(?={PREFIX})|,?(?!\S)\s*(?:,\s+)?)")


def mostly_labelled(lines: Sequence[str]) -> bool:
    """Prose that only mentions a label is still prose."""
    return sum(any(_LABEL.findall(line)) for line in lines) > len(lines) / 2


def fasttext_parts(lines: Lines, name: str) -> Iterator[Table]:
    for part, batch in enumerate(batches(line for line in lines if line[1].strip())):
        texts = [_LABEL.sub("", line).strip() for _, line in batch]
        labels = [_LABEL.findall(line) for _, line in batch]
        joined = [row for row, found in enumerate(labels) if "," in "".join(found)]
        if part == 0 and len(joined) > len(batch) / 2:  # The last part may be a single line.
            raise DataError(
                f"{name}, line {batch[joined[0]][0]}: most labels have a comma inside, as "
                f"{' '.join(labels[joined[0]])[:60]!r} has. Put a space after each label, and "
                f"{PREFIX} before each."
            )
        frame = pd.DataFrame({"text": texts, "labels": labels}, dtype=object)
        yield Table(frame, name, np.array([number for number, _ in batch]), whole_texts=True)
