"""SentencePiece's unigram model, the tokenizer of XLM-R and of the encoders distilled from it."""

from collections.abc import Sequence

import tensorflow as tf
import tensorflow_text as tf_text
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from rec_tag.encoders.tokenizers.tokenizer import WHITESPACE, valid_utf8

# Sums of its multiples are exact in float32. So the ways to split "aaaaaaa" tie, as they do in the
# tokenizers library's float64, and rounding doesn't pick one.
_STEP = 2**-14


class UnigramTokenizer:
    """`pieces` are each token and its log-probability, and `rules` is a compiled normaliser."""

    def __init__(self, pieces: Sequence[tuple[str, float]], unknown_id: int, rules: bytes) -> None:
        self.vocabulary, self.unknown_id = [piece for piece, _ in pieces], unknown_id
        # The rules delete a vertical tab before the text is split at whitespace.
        self.spaces = r"[\t\n\f\r\x{85}\p{Z}]" if rules else f"[{WHITESPACE}]"
        model = ModelProto(normalizer_spec={"precompiled_charsmap": rules})
        for piece, score in pieces:
            model.pieces.add(piece=piece, score=round(score / _STEP) * _STEP)
        model.pieces[unknown_id].type = ModelProto.SentencePiece.UNKNOWN
        self.model = tf_text.SentencepieceTokenizer(model.SerializeToString())

    def __call__(self, texts: tf.Tensor) -> tf.RaggedTensor:
        spaced = tf.strings.regex_replace(valid_utf8(texts), self.spaces, " ")
        words = tf.strings.split(spaced, " ")
        return words.with_values(self.model.tokenize(words.values)).merge_dims(1, 2)
