import numpy as np
import pytest

import rec_tag
from rec_tag.data.read_options import ReadOptions
from rec_tag.models.parts import encoder_choice
from rec_tag.tasks import TASKS
from rec_tag.testing.planted import planted
from rec_tag.training.run import Run

ROWS = planted("classification").train


def chosen(rows, **options):
    corpus = TASKS["classification"].read(rows, ReadOptions())
    return encoder_choice.windowed_encoders(rec_tag.models.Classifier(**options), Run(), corpus)


@pytest.mark.parametrize(
    ("budget", "tokens", "windows"), [(10**6, None, 9), (2600, None, 5), (1, None, 3), (1, 250, 4)]
)
def test_long_texts_share_a_budget_of_windows_unless_the_option_is_given(
    budget, tokens, windows, tiny_bert, monkeypatch
):
    monkeypatch.setattr(encoder_choice, "WINDOW_BUDGET", budget)
    rows = ROWS.assign(text=(ROWS["text"] + " ") * 60)
    [encoder] = chosen(rows, encoder=tiny_bert, encoder_tokens=tokens)
    assert encoder.max_windows == windows


def test_a_few_long_texts_among_many_short_ones_are_read_in_full(tiny_bert, monkeypatch):
    monkeypatch.setattr(encoder_choice, "WINDOW_BUDGET", 1)
    rows = ROWS.assign(text=(ROWS["text"] + " ") * np.where(ROWS.index % 100, 1, 60))
    assert chosen(rows, encoder=tiny_bert)[0].max_windows == 9


@pytest.mark.parametrize("knows_the_class", [True, False])
def test_an_extra_encoder_is_added_only_if_it_helps(knows_the_class, tiny_bert, monkeypatch):
    rng, extra = np.random.default_rng(0), f"{tiny_bert}+compact"
    rows = ROWS.assign(labels=rng.choice(["a", "b"], len(ROWS)))
    corpus = TASKS["classification"].read(rows, ReadOptions())
    class_of = dict(zip(corpus.texts, corpus.classes, strict=True))

    def vectors(run, encoder, texts):
        signal = knows_the_class and encoder.name == extra
        classes = np.array([class_of[text] for text in texts])
        return np.float32(rng.normal(size=(len(texts), 16)) + signal * classes[:, None])

    monkeypatch.setattr(Run, "vectors", vectors)
    found = chosen(rows, encoder=tiny_bert, extra_encoders=(extra,))
    assert [each.encoder.name for each in found] == [tiny_bert, extra][: 1 + knows_the_class]
