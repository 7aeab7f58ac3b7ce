"""Whether a column holds flags, numbers, categories or prose, and its cells as such."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from rec_tag.data.io.cells import LIST_TYPES, NULLS, cell_text, is_nested, prints_its_address
from rec_tag.data.io.table import Table

type ColumnType = Literal["flag", "number", "category", "prose", "empty"]

VALUE_SEPARATOR = "|"  # Between the values of one cell.
FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n"), 0.0),
}
MAX_STRAY_SHARE = 0.05  # Of the cells of a column of numbers, such as "call us" among prices.
MAX_CATEGORY_CHARACTERS = 50  # On average. Longer values are prose.

MISSING = [null for null in NULLS if null != "none"]  # "None" may well be a category.
NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?"
_CODE = r"0[0-9]+|[0-9]{9,}"  # Such as a postcode or a bar code.
GROUPED = r"[-+]?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]*)?"
_GROUPED_BY_POINTS = r"[-+]?[1-9][0-9]{0,2}(\.[0-9]{3})+"
BESIDE_NUMBERS = r"[\p{Sc}%\p{Zs}]"
DECIMAL_COMMA = r"[-+]?([0-9]+|[0-9]{1,3}(\.[0-9]{3})+),[0-9]+"


@dataclass(frozen=True)
class Cells:
    """A column's different cells, and each row's position among them. A missing one is ""."""

    codes: np.ndarray
    texts: pd.Series

    @classmethod
    def of(cls, table: Table, column: str) -> Self:
        """The entries of a list are joined by VALUE_SEPARATOR."""
        if table.frame[column].dtype == object or _is_arrow(table.frame[column]):
            joined = [*map(_joined, table.frame[column])]
            frame = pd.DataFrame({column: pd.Series(joined, dtype=object)})
            table = Table(frame, table.name, table.places, table.unit, files=table.files)
        return cls._tidied(*table.distinct(column))

    @classmethod
    def of_strings(cls, cells: np.ndarray) -> Self:
        codes, texts = pd.factorize(cells)
        return cls._tidied(codes, pd.Series(texts, dtype="str"))

    @classmethod
    def _tidied(cls, codes: np.ndarray, texts: pd.Series) -> Self:
        texts = texts.str.replace(r"\s+", " ", regex=True).str.strip()
        return cls(codes, texts.mask(texts.str.lower().isin(MISSING), ""))

    def strings(self) -> np.ndarray:
        return self.texts.to_numpy(object)[self.codes]

    def numbers(self) -> np.ndarray:
        """NaN where a cell is missing, or is no number or flag."""
        return parse_numbers(self.texts)[self.codes]

    def type(self) -> ColumnType:
        rows = np.bincount(self.codes, minlength=len(self.texts)) * (self.texts != "").to_numpy()
        if not rows.any():
            return "empty"
        numbers = parse_numbers(self.texts)
        if np.isin(numbers[rows > 0], (0, 1)).all():
            return "flag"
        is_code = self.texts.str.fullmatch(_CODE).to_numpy()
        strays = np.isnan(numbers) | is_code | self.texts.str.lower().isin(FLAGS).to_numpy()
        if np.average(strays, weights=rows) <= MAX_STRAY_SHARE:
            return "number"
        values = 1 + self.texts.str.count(rf"\{VALUE_SEPARATOR}")
        length = np.average(self.texts.str.len() / values, weights=rows)
        return "prose" if length > MAX_CATEGORY_CHARACTERS else "category"

    def reads_as_text(self) -> bool:
        """Whether most cells have several words and differ, as titles and messages do."""
        rows = np.bincount(self.codes, minlength=len(self.texts)) * (self.texts != "").to_numpy()
        if self.type() not in ("category", "prose"):
            return False
        is_phrase = self.texts.str.contains(r"\pL{2}[^|]* [^|]*\pL|\p{Han}{4}|\p{Thai}{8}")
        return 2 * np.sum(is_phrase & (rows > 0)) > rows.sum()


def parse_numbers(texts: pd.Series) -> np.ndarray:
    """Flags are 1 and 0, and what is no number is NaN. Currency and percent signs are ignored.

    A comma before three digits groups thousands, unless other cells show a decimal comma.
    """
    texts = texts.str.lower().str.replace(BESIDE_NUMBERS, "", regex=True)
    grouped, has_comma = texts.str.fullmatch(GROUPED), texts.str.fullmatch(DECIMAL_COMMA)
    if has_decimal_commas(texts):
        with_point = texts.str.replace(".", "").str.replace(",", ".")
        texts = texts.mask(has_comma | texts.str.fullmatch(_GROUPED_BY_POINTS), with_point)
    else:
        texts = texts.mask(grouped, texts.str.replace(",", ""))
    numbers = texts.where(texts.str.fullmatch(NUMBER)).astype(float)
    return numbers.fillna(texts.map(FLAGS).astype(float)).to_numpy()


def has_decimal_commas(texts: pd.Series) -> bool:
    texts = texts.str.replace(BESIDE_NUMBERS, "", regex=True)
    return bool((texts.str.fullmatch(DECIMAL_COMMA) & ~texts.str.fullmatch(GROUPED)).any())


def is_flat(table: Table, column: str) -> bool:
    """Whether each cell is one value, or a list of them."""
    cells = table.frame[column]
    return not (cells.dtype == object or _is_arrow(cells)) or not any(
        is_nested(cell) or prints_its_address(cell) for cell in map(_joined, cells)
    )


def _is_arrow(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.ArrowDtype)


def _joined(cell: object) -> object:
    if isinstance(cell, LIST_TYPES) and not any(
        is_nested(entry) or prints_its_address(entry) for entry in cell
    ):
        return VALUE_SEPARATOR.join(map(cell_text, cell))
    return cell
