"""What keeps a person's details out of a saved model.

Cleaning masks e-mail addresses and long numbers, so no model ever reads them. Vocabularies leave
out the terms that only one text has, since a stored hash is found by hashing guesses.
"""

import numpy as np
import pandas as pd
import tensorflow as tf

from rec_tag.text.batches import Texts

MIN_TEXTS = 2
COMMON_COPIES = 5  # A text in so many rows, such as a shop's name on receipts, counts as two.

# Scripts that put no spaces between words are left out: the match would take the whole sentence.
_LETTERS = r"\p{Latin}\p{Cyrillic}\p{Greek}\pM\p{Nd}"
_YEAR = r"(?:1[0-9]|20)[0-9]{2}"
_MASKS = (
    (rf"[{_LETTERS}._%+'-]+[@＠][{_LETTERS}-]+(?:[.．][{_LETTERS}-]+)+", "@"),
    # A span of years says what a text is about, so a comma keeps it from the next pattern.
    (rf"(^|[^\pN\pP] ?|\()({_YEAR}) ?\p{{Pd}} ?({_YEAR})\b", r"\1\2, \3"),
    # Phone and account numbers are often written in groups.
    (r"\pN(?:[\p{Zs}\p{Pd}\p{Cf}./()]{0,3}\pN){6,}", "0"),
)


def mask_details(texts: tf.Tensor) -> tf.Tensor:
    """An e-mail address becomes `@`, and a number of seven or more digits becomes `0`."""
    for pattern, mask in _MASKS:
        texts = tf.strings.regex_replace(texts, pattern, mask)
    return texts


def text_weights(texts: Texts, copies: np.ndarray | None = None) -> np.ndarray:
    """[N]: how much each row counts towards MIN_TEXTS. Only a text's first row counts.

    `copies` says for how many rows each stands, if duplicates have been merged already.
    """
    keys = np.fromiter((" ".join(text.casefold().split()) for text in texts), object, len(texts))
    hashes = pd.util.hash_array(keys, categorize=False)
    _, first, which = np.unique(hashes, return_index=True, return_inverse=True)
    weights = np.zeros(len(texts))
    weights[first] = np.where(np.bincount(which, copies) < COMMON_COPIES, 1, MIN_TEXTS)
    return weights
