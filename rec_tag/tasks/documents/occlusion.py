"""Which words lead to a tag or class: the exported graph's answer without each of them."""

from __future__ import annotations

import html
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import regex

from rec_tag import text
from rec_tag.contracts import Attribution, Service
from rec_tag.data.documents.documents import Schema
from rec_tag.data.documents.labels import fold_label
from rec_tag.errors import OptionError
from rec_tag.lazy import tf
from rec_tag.options import suggest
from rec_tag.tasks.documents.corpus import Corpus, has_title
from rec_tag.tasks.documents.serving import call_service, label_names

MOST_WORDS = 500  # Each costs one prediction. Words that first come later are not weighed.

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{So}\p{Sc}"
_EMOTICON = r"[:;]'?-?[()]+\B|(?<!\S)(?:[:;]-?[dDpP]|<3+)\b"
_WORD = regex.compile(rf"(?V1){_EMOTICON}|[{_UNSPACED}]\p{{M}}*|[\w--[{_UNSPACED}]]+(?:#|\+\+)?")

# A signature's outputs and label numbers, to those labels' scores [B, n].
Scores = Callable[[dict[str, np.ndarray], Sequence[int]], np.ndarray]


def attributions(
    service: Service, row: Corpus, labels: Sequence[int], scores: Scores
) -> list[Attribution]:
    """A weight is the fall in a label's log-odds when every occurrence of the word is taken out.

    That of a feature, such as `plan=gold`, is the fall when its cell is emptied.
    """
    schema = Schema.from_metadata(service.metadata["layout"])
    titled, features = has_title(schema), row.documents.features
    pieces = _pieces(
        text.clean(tf.constant(row.documents.joined()), titled, schema.skips_quotes)
        .numpy()[0]
        .decode()
    )
    words = list(dict.fromkeys(word for _, word in pieces if word))[:MOST_WORDS]
    parts = {name: f"{name}={cell}" for name, [cell] in features.items() if cell}
    gone = ["\0", *words, *parts.values()]  # The first row lacks nothing.
    texts = ["".join(piece for piece, word in pieces if word != each) for each in gone]
    lines = [_escaped(cleaned, titled).split("\n", len(schema.text) - 1) for cleaned in texts]
    cells = {
        name: np.array(["" if each == parts.get(name) else cell for each in gone], object)
        for name, [cell] in features.items()
    }
    columns = pd.DataFrame(lines, dtype="str").reindex(columns=range(len(schema.text))).fillna("")
    variants = replace(row.documents, ids=np.arange(len(gone)), texts=columns, features=cells)
    [found] = call_service(service, Corpus(variants), lambda outputs: [scores(outputs, labels)])
    pieces += [piece for part in parts.values() for piece in (("\n", ""), (part, part))]
    chances = np.clip(found.astype(np.float64), 1e-9, 1 - 1e-7)
    log_odds, names = np.log(chances / (1 - chances)), label_names(service)
    return [
        Attribution(
            names[label], float(score), dict(zip(gone[1:], falls.tolist(), strict=True)), pieces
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
