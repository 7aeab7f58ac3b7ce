"""Text to token ids, in ops that TF Serving links."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import tensorflow as tf
import tensorflow_text as tf_text

from rec_tag.encoders import hub
from rec_tag.errors import OptionError

# Texts are truncated by this before tokenizing. It is several times what any language needs.
BYTES_PER_TOKEN = 32

_SPACE = r"[\t\n\r\p{Z}]"
_INVISIBLE = r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}]"
# Punctuation, ASCII symbols and CJK ideographs are words by themselves.
_ALONE = (
    r"[[:punct:]\p{P}\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}"
    r"\x{20000}-\x{2A6DF}\x{2A700}-\x{2CEAF}\x{2F800}-\x{2FA1F}]"
)


def _valid_utf8(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="ignore")


class WordPieceTokenizer:
    """BERT's tokenizer. `vocabulary` must hold [UNK], [CLS] and [SEP].

    It normalises as BERT's training did. tensorflow-text's own BertTokenizer folds more: it turns
    ß into ss and splits ligatures, which gives the model other tokens than it learned from.
    """

    def __init__(
        self, vocabulary: Sequence[str], lower_case: bool = True, strip_accents: bool | None = None
    ) -> None:
        self.vocabulary = list(vocabulary)
        self.lower_case = lower_case
        self.strip_accents = lower_case if strip_accents is None else strip_accents
        ids = {token: number for number, token in enumerate(self.vocabulary)}
        self.cls_id, self.sep_id, self.unknown_id = ids["[CLS]"], ids["[SEP]"], ids["[UNK]"]
        self.table = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(list(ids), list(ids.values()), tf.string, tf.int64),
            default_value=self.unknown_id,
        )

    def words(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """[N] texts to [N, None] normalised words, before they are split into pieces."""
        texts = tf.strings.regex_replace(_valid_utf8(texts), _SPACE, " ")
        texts = tf.strings.regex_replace(texts, _INVISIBLE, "")
        if self.strip_accents:  # NFD, unlike NFKC, needs no data that TF Serving 2.20 lacks.
            texts = tf.strings.regex_replace(tf_text.normalize_utf8(texts, "NFD"), r"\p{Mn}", "")
        if self.lower_case:
            texts = tf.strings.lower(texts, encoding="utf-8")
        return tf.strings.split(tf.strings.regex_replace(texts, _ALONE, r" \0 "))

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """[N] texts to [N, None] int32 ids, without [CLS] and [SEP]."""
        pieces = tf_text.WordpieceTokenizer(self.table, token_out_type=tf.int32)
        return pieces.tokenize(self.words(texts)).merge_dims(1, 2)


class SentencePieceTokenizer:
    """XLM-R's tokenizer, which multilingual BERTs borrow. It numbers four special tokens first."""

    cls_id, sep_id, unknown_id = 0, 2, 3

    def __init__(self, model: bytes) -> None:
        self.pieces = tf_text.SentencepieceTokenizer(model)

    @cached_property
    def vocabulary(self) -> list[str]:
        with tf.init_scope():
            pieces = self.pieces.id_to_string(tf.range(3, self.pieces.vocab_size())).numpy()
        return ["<s>", "<pad>", "</s>", "<unk>", *(piece.decode() for piece in pieces)]

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """[N] texts to [N, None] int32 ids, without <s> and </s>."""
        pieces = self.pieces.tokenize(_valid_utf8(texts))
        return pieces.with_values(tf.where(pieces.values == 0, self.unknown_id, pieces.values + 1))


Tokenizer = WordPieceTokenizer | SentencePieceTokenizer


def read_tokenizer(folder: Path) -> Tokenizer:
    """The tokenizer in an encoder's folder. Raise OptionError if its files are damaged."""
    path = folder / hub.WORD_PIECES
    try:
        if not path.is_file():
            path = folder / hub.SENTENCE_PIECES
            return SentencePieceTokenizer(path.read_bytes())
        casing = hub.read_settings(hub.Casing, folder / hub.CASING)
        # Not splitlines(): some vocabularies have U+2028 as a token.
        vocabulary = path.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
        return WordPieceTokenizer(vocabulary, casing.do_lower_case, casing.strip_accents)
    except KeyError as error:
        raise OptionError(f"{path} is not a BERT vocabulary: it lacks {error}.") from error
    except (UnicodeDecodeError, tf.errors.OpError) as error:
        raise OptionError(f"{path} is damaged. Fetch it again.") from error
