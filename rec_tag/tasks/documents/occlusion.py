"""Which words lead to a tag or class: the exported graph's answer without each of them."""

from __future__ import annotations

import html
from collections.abc import Callable, Sequence

import numpy as np
import regex

from rec_tag import text
from rec_tag.contracts import Attribution, Service
from rec_tag.data.documents.documents import Schema
from rec_tag.data.documents.labels import fold_label
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.options import suggest
from rec_tag.tasks.documents.corpus import has_title
from rec_tag.tasks.documents.serving import call_texts, label_names

MOST_WORDS = 500  # Each costs one prediction. Words that first come later are not weighed.

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{So}\p{Sc}"
_EMOTICON = r"[:;]'?-?[()]+\B|(?<!\S)(?:[:;]-?[dDpP]|<3+)\b"
_WORD = regex.compile(rf"(?V1){_EMOTICON}|[{_UNSPACED}]\p{{M}}*|[\w--[{_UNSPACED}]]+(?:#|\+\+)?")

# A signature's outputs and label numbers, to those labels' scores [B, n].
Scores = Callable[[dict[str, np.ndarray], Sequence[int]], np.ndarray]


def attributions(
    service: Service, raw: str, labels: Sequence[int], scores: Scores
) -> list[Attribution]:
    """A weight is the fall in a label's log-odds when every occurrence of the word is taken out."""
    titled = has_title(Schema.from_metadata(service.metadata["layout"]))
    pieces = _pieces(text.clean(tf.constant([raw]), titled).numpy()[0].decode())
    words = list(dict.fromkeys(word for _, word in pieces if word))[:MOST_WORDS]
    texts = ["".join(piece for piece, word in pieces if word != gone) for gone in ("\0", *words)]
    texts = [_escaped(cleaned, titled) for cleaned in texts]
    [found] = call_texts(service, texts, lambda outputs: [scores(outputs, labels)])
    chances = np.clip(found.astype(np.float64), 1e-9, 1 - 1e-7)
    log_odds, names = np.log(chances / (1 - chances)), label_names(service)
    return [
        Attribution(
            names[label], float(score), dict(zip(words, falls.tolist(), strict=True)), pieces
        )
        for label, score, falls in zip(
            labels, found[0], (log_odds[0] - log_odds[1:]).T, strict=True
        )
    ]


def label_number(service: Service, label: str) -> int:
    names = label_names(service)
    folded = [fold_label(name) for name in names]
    if fold_label(str(label)) not in folded:
        raise OptionError(f"The model has no label {label!r}. {suggest(str(label), names[:50])}")
    return folded.index(fold_label(str(label)))


def _escaped(cleaned: str, titled: bool) -> str:
    """The raw text that cleaning turns into this one."""
    title, gap, body = cleaned.partition("\n") if titled else ("", "", cleaned)
    return title + gap + html.escape(body, quote=False)


def _pieces(cleaned: str) -> list[tuple[str, str]]:
    """The whole text in order, each piece with its word in lower case, or "" between words."""
    pieces, end = [], 0
    for match in _WORD.finditer(cleaned):
        pieces += [(cleaned[end : match.start()], ""), (match[0], match[0].lower())]
        end = match.end()
    return [*pieces, (cleaned[end:], "")]
