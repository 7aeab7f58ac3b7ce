"""Text to token ids, in ops that TF Serving links."""

from rec_tag.encoders.tokenizers.reading import read_tokenizer
from rec_tag.encoders.tokenizers.tokenizer import BYTES_PER_TOKEN, Subwords, Tokenizer
from rec_tag.encoders.tokenizers.word_piece import WordPieceTokenizer

__all__ = ["BYTES_PER_TOKEN", "Subwords", "Tokenizer", "WordPieceTokenizer", "read_tokenizer"]
