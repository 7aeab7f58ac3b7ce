"""One spelling for what people write in several ways. Texts here have been case-folded."""

from functools import partial

import tensorflow as tf

from rec_tag.text.ascii import unless_ascii

type Steps = tuple[tuple[str, str], ...]  # Patterns, each with its replacement.

_LETTERS = (
    # Folding turns Turkish İ into i with a dot above, and I into i where ı was meant.
    (r"ı|i\x{307}", "i"),
    # Arabic script: vowel marks and the stretching stroke, then alef, yeh, kaf and heh.
    (r"[\x{64b}-\x{652}\x{654}\x{670}\x{640}]", ""),
    ("[\u0622\u0623\u0625\u0671]", "\u0627"),
    ("[\u0649\u06cc]", "\u064a"),
    ("\u06a9", "\u0643"),
    ("[\u0629\u06c0]", "\u0647"),
)
_EMOTICONS = (
    (r"[:;]-?\)+\B", " 🙂 "),
    (r":'?-?\(+\B", " 🙁 "),
    (r"(?i)(^|\s):-?d\b", r"\1 😀 "),
    (r"(?i)(^|\s)[:;]-?p\b", r"\1 😛 "),
    (r"(^|\s)<3+(\s|$)", r"\1 ❤ \2"),
)


def respelled(folded: tf.Tensor) -> tf.Tensor:
    return emoticons_as_emoji(unless_ascii(partial(replaced, _LETTERS), folded))


def emoticons_as_emoji(texts: tf.Tensor) -> tf.Tensor:
    return replaced(_EMOTICONS, texts)


def replaced(steps: Steps, texts: tf.Tensor) -> tf.Tensor:
    for pattern, rewrite in steps:
        texts = tf.strings.regex_replace(texts, pattern, rewrite)
    return texts
