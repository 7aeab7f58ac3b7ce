"""Telling the user what share of the texts is longer than a model reads."""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from rec_tag.encoders.tokenizers import BYTES_PER_TOKEN
from rec_tag.progress import logger

_SAMPLE_SIZE = 2000


def report_truncation(
    reader: str,
    tokenize: Callable[[tf.Tensor], tf.RaggedTensor],
    max_tokens: int,
    texts: Sequence[str] | np.ndarray,
    remedy: str,
) -> None:
    """Log the share of `texts` that has more than `max_tokens` tokens, from an even sample.

    `reader` is the sentence's subject, and `remedy` a sentence that follows if any text is longer.
    """
    sample = texts[:: len(texts) // _SAMPLE_SIZE + 1]
    openings = [text[: max_tokens * BYTES_PER_TOKEN].encode(errors="ignore") for text in sample]
    share = np.mean(tokenize(tf.constant(openings, tf.string)).row_lengths() > max_tokens)
    note = f"{reader} reads up to {max_tokens:,} tokens, which truncates {share:.1%} of the texts."
    logger.info(f"{note} {remedy}" if share else note)
