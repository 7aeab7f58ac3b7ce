"""A column's cells as numbers and as hashed values, in the graph.

Training reads them with the same ops as serving. `data.io.column_types` has the patterns.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import tensorflow as tf

from rec_tag.data.io import column_types as types
from rec_tag.data.io.column_types import Cells
from rec_tag.ops.hashing import hash_terms
from rec_tag.text.cleaning import valid_utf8

MAX_BYTES, MAX_DIGITS = 1000, 30  # TensorFlow fails on a longer number.


@dataclass(frozen=True)
class CellReader:
    type: types.ColumnType

    @classmethod
    def of(cls, cells: np.ndarray) -> Self:
        return cls(Cells.of_strings(cells).type())

    def __call__(self, cells: tf.Tensor) -> tuple[tf.Tensor, tf.RaggedTensor]:
        """[B] strings to float64 [B], NaN where there is no number, and hashes [B, (values)]."""
        cells = valid_utf8(tf.strings.substr(cells, 0, MAX_BYTES))
        cells = tf.strings.regex_replace(tf.strings.lower(cells, "utf-8"), r"[\s\pZ]+", " ")
        cells = tf.strings.strip(cells)
        cells = tf.where(_is_in(cells, types.MISSING), "", cells)
        numbers = self._numbers(cells)
        if self.type in ("number", "flag"):  # 7, 7.0 and $7 are one value, and so are 1 and yes.
            spelled = tf.strings.as_string(numbers, precision=12, scientific=True)
            cells = tf.where(tf.math.is_nan(numbers), cells, spelled)
        else:  # pandas writes the code 7 as 7.0 once its column has a gap.
            cells = tf.strings.regex_replace(cells, r"^(-?[0-9]+)\.0+$", r"\1")
        pieces = tf.strings.split(tf.strings.regex_replace(cells, " ?[|,] ?", "|"), "|")
        values = tf.ragged.boolean_mask(pieces, pieces != "")
        return numbers, values.with_values(hash_terms(values.values))

    def _numbers(self, cells: tf.Tensor) -> tf.Tensor:
        texts = tf.strings.regex_replace(cells, types.BESIDE_NUMBERS, "")
        is_grouped = tf.strings.regex_full_match(texts, types.GROUPED)
        has_comma = tf.strings.regex_full_match(texts, types.DECIMAL_COMMA) & ~is_grouped
        with_point = tf.strings.regex_replace(tf.strings.regex_replace(texts, r"\.", ""), ",", ".")
        texts = tf.where(is_grouped, tf.strings.regex_replace(texts, ",", ""), texts)
        texts = tf.where(has_comma, with_point, texts)
        for number in (0, 1) if self.type == "flag" else ():
            words = [word for word, value in types.FLAGS.items() if value == number]
            texts = tf.where(_is_in(texts, words), str(number), texts)
        is_number = tf.strings.regex_full_match(texts, types.NUMBER)
        is_number &= tf.strings.length(texts) <= MAX_DIGITS
        return tf.strings.to_number(tf.where(is_number, texts, "nan"), tf.float64)


def _is_in(texts: tf.Tensor, words: list[str]) -> tf.Tensor:
    return tf.reduce_any(texts[:, None] == words, axis=1)
