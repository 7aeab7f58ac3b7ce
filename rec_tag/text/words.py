"""Texts to words, in any script, and words to numbers."""

from functools import partial
from typing import Literal

import tensorflow as tf

from rec_tag.ops.ragged import first_of_rows
from rec_tag.text.ascii import unless_ascii
from rec_tag.text.folding import fold_case
from rec_tag.text.spelling import Steps, replaced, respelled

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Case folding leaves no capitals, so they are placeholders for signs that must not be dropped:
# S for #, P for ++, D for a leading dot, C for $, and K in front of punctuation that is kept.
_SIGNS = (
    (r"([a-z])#\B", r"\1S "),
    (r"([a-z])\+\+", r"\1P "),
    (rf"""(^|[\s(\["'/,“‘{_UNSPACED}])\.([a-z])""", r"\1D\2"),
)
_SCRIPTS = (
    # In unspaced scripts only punctuation and the rare space show where phrases end.
    (rf"([{_UNSPACED}]) ", r"\1_"),
    (rf"([{_UNSPACED}])(\pP)", r"\1 K\2 "),
    (rf"(\pP)([{_UNSPACED}])", r" K\1 \2"),
    (rf"[{_UNSPACED}\p{{So}}]\pM*", r" \0 "),
)
_CURRENCIES = ((r"\p{Sc}", r" \0 "), (r"\$", "C"))
_PUNCTUATION = (
    (r"[^\pL\pN\pM\pP\p{So}\p{Sc} ]+", " "),
    # The first of these two only saves time: RE2 is slow to find a group among Unicode classes.
    (r"([ 0-9a-z])[[:punct:]]+", r"\1 "),
    (r"(^|[^K\pP])\pP+", r"\1 "),
    ("K", ""),
    ("S", "#"),
    ("P", "++"),
    ("D", "."),
    ("C", "$"),
)

Form = Literal["word", "stem", "prefix"]
Part = Literal["all", "title"]
_FORMS = {
    # Without the commonest English endings, so that bake, baked and baking are one.
    "stem": (
        (r"^(\pL{2,}[^s])s$", r"\1"),
        (r"^(\pL{3,})(?:ing|ed|e)$", r"\1"),
        (r"^(\pL{2,})y$", r"\1i"),
    ),
    # Five letters stand in for a stem in most languages. Codes stay whole.
    "prefix": ((r"^(\pL{5})\pL+$", r"\1"),),
}


def split_words(texts: tf.Tensor) -> tf.RaggedTensor:
    """[B] to [B, (words)], case-folded. `c`, `c#`, `c++`, `net` and `.net` are five words.

    Each emoji, emoticon and currency sign is a word, and so is each character of a script that puts
    no spaces between words.
    """
    return _split(respelled(fold_case(texts)))


def split_as_spelled(texts: tf.Tensor) -> tf.RaggedTensor:
    """As `split_words`, but with no respelling, emoticons or currency signs.

    It is for words that a saved model compares with hashes from another release, so it is fixed.
    """
    return _split(fold_case(texts), currencies=((r"\p{Sc}", " "),))


class Words:
    """A batch of texts that is split into words once, however many features read it."""

    def __init__(self, texts: tf.Tensor) -> None:
        self.texts = texts
        # The placeholder T marks the end of the title, which is the first line.
        folded = respelled(fold_case(texts))
        marked = _split(tf.strings.regex_replace(folded, r"\n|$", "\nT\n", False))
        is_mark = marked.values == "T"
        self.title_lengths = tf.where(is_mark)[:, 0] - marked.row_starts()
        words = tf.gather(marked.values, tf.where(~is_mark)[:, 0])
        lengths = marked.row_lengths() - 1
        self._forms = {"word": tf.RaggedTensor.from_row_lengths(words, lengths, validate=False)}

    def of(self, form: Form = "word", part: Part = "all") -> tf.RaggedTensor:
        """[B, (words)]. A stem or prefix is kept, so don't first ask for one inside a `tf.cond`."""
        if form not in self._forms:
            self._forms[form] = _rewritten(self._forms["word"], _FORMS[form])
        words = self._forms[form]
        return words if part == "all" else first_of_rows(words, self.title_lengths)


def _split(folded: tf.Tensor, currencies: Steps = _CURRENCIES) -> tf.RaggedTensor:
    spaced = unless_ascii(partial(replaced, _SCRIPTS), replaced(_SIGNS, folded))
    return tf.strings.split(replaced(currencies + _PUNCTUATION, spaced))


def _rewritten(words: tf.RaggedTensor, steps: Steps) -> tf.RaggedTensor:
    distinct, which = tf.unique(words.values)
    return words.with_values(tf.gather(replaced(steps, distinct), which))
