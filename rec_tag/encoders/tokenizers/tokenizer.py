"""What all tokenizers share: the tokens that are matched whole, before any subwords."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import tensorflow as tf

from rec_tag.ops.ragged import row_numbers

# Texts are truncated by this before tokenizing. It is several times what any language needs.
BYTES_PER_TOKEN = 32
WHITESPACE = r"\t-\r\x{85}\p{Z}"  # For a character class. RE2's \s is ASCII only.
BOUNDARY = b"\xff"  # No valid UTF-8 has this byte, and no pattern matches it.


class Subwords(Protocol):
    """A model that splits words into the pieces of its vocabulary."""

    vocabulary: list[str]
    unknown_id: int

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """[N] texts of valid UTF-8 to [N, (ids)] int32."""


class AddedToken(NamedTuple):
    content: str
    id: int
    lstrip: bool = False  # Whether it swallows the whitespace before it,
    rstrip: bool = False  # and after it.


class Tokenizer:
    """[N] texts to [N, (ids)] int32, without the `cls_id` and `sep_id` that frame an input."""

    def __init__(
        self,
        subwords: Subwords,
        cls_id: int,
        sep_id: int,
        added: Sequence[AddedToken],
        lower_case: bool = False,
    ) -> None:
        self.subwords, self.cls_id, self.sep_id = subwords, cls_id, sep_id
        self.unknown_id, self.lower_case = subwords.unknown_id, lower_case
        self.added = sorted(added, key=lambda token: -len(token.content))  # The longest wins.
        beyond = sorted((t.id, t.content) for t in added if t.id >= len(subwords.vocabulary))
        self.vocabulary = [*subwords.vocabulary, *(content for _, content in beyond)]
        contents, ids = ([token[part] for token in added] for part in (0, 1))
        entries = tf.lookup.KeyValueTensorInitializer(contents, ids, tf.string, tf.int32)
        self.added_ids = tf.lookup.StaticHashTable(entries, default_value=-1)

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        parts = self._split_at_added_tokens(valid_utf8(texts))
        added = self.added_ids.lookup(parts.values)
        plain = tf.where(added >= 0, "", parts.values)
        pieces = self.subwords(lower(plain) if self.lower_case else plain)

        # Each added token goes into the empty row that it has left among the pieces.
        before = tf.pad(tf.cumsum(tf.cast(added >= 0, tf.int64)), [[1, 0]])
        splits, rows = pieces.row_splits + before, tf.where(added >= 0)[:, 0]
        places = tf.range(pieces.row_splits[-1]) + tf.gather(before, row_numbers(pieces))
        places = tf.concat([places, tf.gather(splits, rows)], 0)
        ids = tf.concat([pieces.values, tf.gather(added, rows)], 0)
        ids = tf.gather(ids, tf.math.invert_permutation(places))
        splits = tf.gather(splits, parts.row_splits)
        return tf.RaggedTensor.from_row_splits(ids, splits, validate=False)

    def _split_at_added_tokens(self, texts: tf.Tensor) -> tf.RaggedTensor:
        for token in self.added:
            if token.lstrip or token.rstrip:
                left, right = (f"[{WHITESPACE}]*" * side for side in (token.lstrip, token.rstrip))
                texts = tf.strings.regex_replace(texts, f"{left}({_quoted(token)}){right}", r"\1")
        pattern = "|".join(map(_quoted, self.added))
        marked = tf.strings.regex_replace(texts, pattern, BOUNDARY + rb"\0" + BOUNDARY)
        return tf.strings.split(marked, BOUNDARY)


def valid_utf8(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="ignore")


def lower(texts: tf.Tensor) -> tf.Tensor:
    """A letter at a time, as the tokenizers library does: a final Σ becomes σ, and not ς."""
    return tf.strings.lower(tf.strings.regex_replace(texts, "Σ", "σ"), encoding="utf-8")


def _quoted(token: AddedToken) -> str:
    return re.sub(r"\W", lambda found: rf"\x{{{ord(found[0]):X}}}", token.content)
