"""GloVe and word2vec text files."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import tensorflow as tf

from rec_tag.errors import DataError
from rec_tag.ops.hashing import hash_terms
from rec_tag.ops.ragged import join_rows
from rec_tag.text.words import split_words

# Such files list frequent words first. So many are kept for words that only later texts have.
SPARE_WORDS = 100_000
_FORMAT = "A GloVe or word2vec text file has a word and its numbers on each line."


def read_word_vectors(path: Path, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted hashes of words, and their vectors: the file's first words and the `wanted` hashes.

    Words are folded as texts are. Of several spellings, the first in the file counts.
    """
    hashes: list[np.ndarray] = []
    vectors: list[np.ndarray] = []
    entries = _entries(path)
    while part := list(islice(entries, 50_000)):
        words = split_words(tf.constant([word for _, word, _ in part]))
        found = hash_terms(join_rows(words, " ")).numpy()
        early = np.array([line <= SPARE_WORDS for line, _, _ in part])
        kept = np.flatnonzero((words.row_lengths().numpy() == 1) & (early | np.isin(found, wanted)))
        hashes.append(found[kept])
        for line, _, numbers in (part[row] for row in kept):
            vectors.append(_parse(numbers, f"{path}, line {line}"))
    if not vectors:
        raise DataError(f"{path} has no word vectors. {_FORMAT}")
    distinct, first = np.unique(np.concatenate(hashes), return_index=True)
    return distinct, np.stack(vectors)[first]


def _entries(path: Path) -> Iterator[tuple[int, str, str]]:
    """Each line's number, word and unparsed numbers."""
    width = 0
    try:
        with path.open(encoding="utf-8-sig", newline="\n") as lines:
            for number, line in enumerate(map(str.rstrip, lines), 1):
                if not line or (number == 1 and all(map(str.isdigit, line.split()))):
                    continue  # word2vec starts with the table's shape.
                width = width or line.count(" ")
                if not 0 < width <= line.count(" "):
                    raise DataError(f"{path}, line {number} has too few numbers. {_FORMAT}")
                # A few of GloVe's words have spaces in them.
                *word, numbers = line.split(" ", line.count(" ") - width + 1)
                yield number, " ".join(word), numbers
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. {_FORMAT}") from None
    except OSError as error:
        raise DataError(f"Can't read {path}: {error.strerror}.") from error


def _parse(numbers: str, place: str) -> np.ndarray:
    try:
        return np.asarray_chkfinite(np.array(numbers.split(" "), np.float32))
    except ValueError:
        raise DataError(f"{place} has something other than numbers. {_FORMAT}") from None
