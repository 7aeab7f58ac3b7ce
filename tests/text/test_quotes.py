"""Quoted replies, and sentences unlike the training texts. All the texts here are generated."""

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from rec_tag.data.read_options import ReadOptions
from rec_tag.models.parts.passages import fit_passage_filter
from rec_tag.tasks import TASKS
from rec_tag.text.cleaning import clean
from rec_tag.training.run import Run

WORDS = np.array([["card", "lost", "stolen", "wallet"], ["fee", "charged", "extra", "cost"]])
QUOTES = [
    "\n\nOn Mon, 4 Jan 2027 at 09:12, Ann <ann@example.org> wrote:\n> Why the fee?\n>\n> Ann",
    "\r\n\r\nOn 4 Jan 2027, Ann Lee\r\n<ann@example.org> wrote:\r\n\r\nWhy the fee?",
    " On Jan 4, 2027, at 9:12 AM, Ann wrote: Why the fee?",
    "\nAm 04.01.2027 um 09:12 schrieb Ann:\n> Warum?",
    "\n-----Original Message-----\nWhy the fee?",
    "\n________\nFrom: Ann\nSent: Monday\n\nWhy the fee?",
    "\n\nFrom: Ann <ann@example.org>\nDate: Monday\n\nWhy the fee?",
    "\n\nFrom: Ann\nDate: Monday\nTo: Bob\nSubject: Fee\n\nWhy the fee?",
    "<div>On Monday, Ann wrote:</div><blockquote>Why the fee?</blockquote>",
]


def without_quotes(texts, titled=False):
    return [text.decode() for text in clean(tf.constant(texts), titled, True).numpy()]


def texts_of(classes, rng):
    return pd.Series([f"my {' '.join(rng.choice(WORDS[each], 5))}" for each in classes])


def corpus_of(texts, classes, **options):
    table = pd.DataFrame({"text": texts, "label": classes})
    return TASKS["classification"].read(table, ReadOptions(**options))


def test_a_quote_goes_wherever_the_answer_stands():
    mails = ["Card lost." + quote for quote in QUOTES] + ["Ann wrote:\n> Why?\nCard lost."]
    assert without_quotes(mails) == ["Card lost."] * len(mails)


@pytest.mark.parametrize(
    ("own", "quote"),
    [
        ("Hi,\nOrder 1234 failed with this message:", "\n> Card declined"),
        ("Hi,\nOn my card is a fee", "\nOn Monday, Ann wrote:\n> Why?"),
        ("Hi,\nOn 4 May I lost my card.", "\nOn Monday, Ann wrote:\nWhy?"),
    ],
)
def test_the_writers_own_line_above_a_quote_stays(own, quote):
    assert without_quotes([own + quote]) == [own]


def test_what_only_resembles_a_quote_stays():
    texts = [
        "Help\nI paid. On Monday the bank wrote: no.",
        "Help\nIs 3 > 2?",
        "Help\nPlease book this.\n\nFrom: Paris\nTo: London\nA window seat, please.",
        "> Help\n> All of it is quoted.",
        "Help\nFrom: Ann\nSent: Monday\n\nCard lost.",
        "Help\nSee this.\n--- Forwarded message ---\n\nFrom: Ann\nDate: Monday\n\nCard lost.",
    ]
    assert without_quotes(texts, titled=True) == texts


@pytest.mark.parametrize("quotes_tell", [False, True])
def test_quotes_are_read_only_if_they_tell_the_label(quotes_tell):
    rng = np.random.default_rng(0)
    classes, others = rng.integers(2, size=(2, 100))
    own, quoted = (others, classes) if quotes_tell else (classes, others)
    mails = texts_of(own, rng) + "\n> " + texts_of(quoted, rng)
    assert (">" in corpus_of(mails, classes).texts[0]) == quotes_tell
    assert corpus_of(mails, classes, quotes="skip").documents.schema.skips_quotes


def test_only_unfamiliar_sentences_of_an_unusual_text_are_dropped():
    rng, classes = np.random.default_rng(0), np.arange(100) % 2
    corpus = corpus_of(texts_of(classes, rng), classes)
    assert corpus.documents.schema.skips_quotes
    passages = fit_passage_filter(Run(), corpus, corpus.texts)
    greeted = "Good morning to my friends! My card lost. I hope that no extra work comes of it."
    unchanged = ["My card lost wallet. My fee cost extra.", "Good morning. How are you?", ""]
    found = passages(tf.constant([greeted, *unchanged])).numpy()
    assert [text.decode() for text in found] == ["My card lost.", *unchanged]


def test_texts_that_share_no_term_drop_nothing():
    corpus = corpus_of([f"word{row}" for row in range(60)], np.arange(60) % 2)
    passages = fit_passage_filter(Run(), corpus, corpus.texts)
    assert passages(tf.constant(["Hello. There"])).numpy().tolist() == [b"Hello. There"]
