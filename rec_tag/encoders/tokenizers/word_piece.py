"""WordPiece, the tokenizer of BERT, DistilBERT and MPNet."""

from __future__ import annotations

from dataclasses import dataclass

import tensorflow as tf
import tensorflow_text as tf_text

from rec_tag.encoders.tokenizers.tokenizer import lower, valid_utf8

_SPACE = r"[\t\n\r\p{Z}]"
_INVISIBLE = r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}]"
_PUNCTUATION = r"[:punct:]\p{P}"
_IDEOGRAPHS = (
    r"\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}"
    r"\x{20000}-\x{2A6DF}\x{2A700}-\x{2CEAF}\x{2F800}-\x{2FA1F}"
)


@dataclass(eq=False, repr=False)
class WordPieceTokenizer:
    """It normalises as BERT's training did.

    tensorflow-text's own BertTokenizer folds more: it turns ß into ss and splits ligatures, which
    gives the model other tokens than it learned from.
    """

    vocabulary: list[str]
    lower_case: bool = True
    strip_accents: bool = True
    split_ideographs: bool = True
    unknown: str = "[UNK]"
    max_word_length: int = 100  # In characters. A longer word is unknown.

    def __post_init__(self) -> None:
        ids = {token: number for number, token in enumerate(self.vocabulary)}
        self.unknown_id = ids[self.unknown]
        self.table = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(list(ids), list(ids.values()), tf.string, tf.int64),
            default_value=self.unknown_id,
        )

    def words(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """[N] texts to [N, (words)], normalised, before they are split into pieces."""
        texts = tf.strings.regex_replace(valid_utf8(texts), _SPACE, " ")
        texts = tf.strings.regex_replace(texts, _INVISIBLE, "")
        if self.strip_accents:  # NFD, unlike NFKC, needs no data that TF Serving 2.20 lacks.
            texts = tf.strings.regex_replace(tf_text.normalize_utf8(texts, "NFD"), r"\p{Mn}", "")
        if self.lower_case:
            texts = lower(texts)
        alone = f"[{_PUNCTUATION}{_IDEOGRAPHS * self.split_ideographs}]"
        return tf.strings.split(tf.strings.regex_replace(texts, alone, r" \0 "))

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        words = self.words(texts)
        # The op counts bytes, so a word that is too long gives way to one that it won't split.
        too_long = tf.strings.length(words.values, unit="UTF8_CHAR") > self.max_word_length
        most_bytes = 4 * self.max_word_length
        words = words.with_values(tf.where(too_long, "x" * (most_bytes + 1), words.values))
        pieces = tf_text.WordpieceTokenizer(
            self.table, "##", most_bytes, token_out_type=tf.int32, unknown_token=self.unknown
        )
        return pieces.tokenize(words).merge_dims(1, 2)
