"""Unicode's NFKC case folding, in ops that need none of ICU's data files.

TF Serving 2.20 links `CaseFoldUTF8` without the data that it reads, so an export must not use that
op, nor NFKC. NFC is compiled into ICU. Folding is a map of single characters followed by NFC, so
the map is read from the op when a graph is traced, and is stored in the graph.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import tensorflow as tf
import tensorflow_text

from rec_tag.ops.ragged import join_rows

# The blocks in which folding changes anything. The gaps hold ASCII, surrogates, ideographs, Hangul
# syllables, private use and unassigned code points.
_BLOCKS = (
    (0x80, 0x3400),
    (0xA000, 0xAC00),
    (0xF900, 0x20000),
    (0x2F800, 0x2FB00),
    (0xE0000, 0xE1000),
)
_SOFT_HYPHEN = "\u00ad"  # It folds to nothing.


class _Table(NamedTuple):
    points: np.ndarray  # The code points beyond ASCII that folding changes, in order.
    replacements: list[str]
    pattern: str  # Matches any one of them.


def fold_case(texts: tf.Tensor) -> tf.Tensor:
    """[B] to [B]: `Straße`, `ＣＡＦÉ` and `ﬁne` become `strasse`, `café` and `fine`."""
    table = _table()
    # Few characters need the table, so those are split off, at a capital, of which none is left.
    marked = tf.strings.regex_replace(tf.strings.lower(texts), table.pattern, r"X\0X")
    pieces = tf.strings.split(marked + f"X{_SOFT_HYPHEN}", "X")  # [B, (unchanged, character)]
    points = tf.strings.unicode_decode(pieces.values[1::2], "UTF-8").values
    replaced = tf.gather(table.replacements, tf.searchsorted(table.points, points))
    pairs = tf.RaggedTensor.from_row_splits(
        pieces.values[::2] + replaced, pieces.row_splits // 2, validate=False
    )
    return tf.ensure_shape(tensorflow_text.normalize_utf8(join_rows(pairs), "NFC"), [None])


@cache
def _table() -> _Table:
    characters = [chr(point) for block in _BLOCKS for point in range(*block)]
    with tf.init_scope():
        folded = tensorflow_text.case_fold_utf8(["\n".join(characters)]).numpy()[0].decode()
    pairs = zip(characters, folded.split("\n"), strict=True)
    changed = {ord(old): new for old, new in pairs if old != new}
    points = np.array(list(changed), np.int32)
    runs = np.split(points, np.flatnonzero(np.diff(points) > 1) + 1)
    ranges = "".join(rf"\x{{{run[0]:x}}}-\x{{{run[-1]:x}}}" for run in runs)
    return _Table(points, list(changed.values()), f"[{ranges}]")
