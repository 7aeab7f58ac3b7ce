"""What a model that starts from the names of its labels learns from, and how."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.contracts import Context, Recipe, Scorer, Service
from rec_tag.data.documents.documents import Documents, Schema
from rec_tag.data.documents.label_table import read_label_table
from rec_tag.data.documents.labels import are_numbers
from rec_tag.data.documents.separators import separators_inside
from rec_tag.data.read_options import SPLIT_OPTIONS, ReadOptions
from rec_tag.encoders.defaults import AUTO, COMPACT, MINI_LM
from rec_tag.encoders.language import choose_encoder
from rec_tag.errors import DataError, OptionError
from rec_tag.models.documents.presets import EncoderOptions
from rec_tag.options import flag
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.task import DocumentTask

TAG_THRESHOLD = 0.25  # A text keeps its best tag, and those with this share of all the scores.


def read_names(task: DocumentTask, options: ReadOptions, text: tuple[str, ...]) -> Corpus:
    """A row for each label of --labels, in order, whose text is its name and description."""
    for name in ("features", *SPLIT_OPTIONS):
        if getattr(options, name):
            raise OptionError(f"{flag(name)} needs labelled rows. Leave it out, or add --data.")
    table = read_label_table(options)
    if len(table) < 2:
        raise DataError("--labels lists one label, and names alone can only tell two apart.")
    names = (
        table["name"]
        .where(table["name"] != "", table["label"])
        .str.replace("[-_]", " ", regex=True)
    )
    spelled = (names + ": " + table["description"]).str.removesuffix(": ")
    if (is_code := ~spelled.map(lambda each: any(map(str.isalpha, each)))).any():
        raise DataError(
            f"The label {table['label'][is_code.argmax()]!r} has no word to go by. Give it a name "
            "or a description in --labels."
        )
    labels = tuple(table["label"])
    schema = Schema(
        text,
        options.target or ("tags" if task.multi_label else "label"),
        options.id,
        options.tag_separator,
        inside_tags=separators_inside(labels) if task.multi_label else "",
        untagged=(options.untagged or "keep") if task.multi_label else "skip",
        skips_quotes=options.quotes != "keep",
        named_labels=not are_numbers(labels),
    )
    texts = pd.DataFrame(dict.fromkeys(text, "") | {text[0]: spelled}, dtype="str")
    rows: list[tuple[str, ...]] = [(label,) for label in labels]
    return Corpus(Documents(np.arange(len(rows)), texts, rows, schema, "--labels", table), labels)


def reads_names(recipe: Recipe) -> bool:
    """Whether it is a best default with an encoder, which alone can match a text to a name."""
    return isinstance(recipe, EncoderOptions) and recipe.encoder.casefold() != "none"


def fit_names(
    task: DocumentTask, context: Context, recipe: Any, names: Corpus, pool: Corpus | None
) -> tuple[Recipe, Service]:
    """The best default's `recipe` with its encoder settled, and the model."""
    from rec_tag.encoders.windows import optional_windowed_encoder
    from rec_tag.labelling import name_scorers

    texts = (pool or names).texts
    if recipe.encoder == AUTO:  # This one was trained to match sentences of like meaning.
        recipe = replace(recipe, encoder=choose_encoder(MINI_LM + COMPACT, texts))
    encoder = optional_windowed_encoder(recipe.encoder, recipe.encoder_tokens, texts.tolist())
    if encoder is None:
        raise OptionError("Names alone need an encoder that reads them. Name one with --encoder.")
    unlabelled = texts if pool else texts[:0]
    prototypes = name_scorers.fit_prototypes(context, encoder, names.texts, unlabelled)

    scorer: Callable[[name_scorers.Prototypes], Scorer] = name_scorers.NameClassScorer
    tuned = {"temperature": 1.0, "threshold": recipe.threshold or 0.0}
    if task.multi_label:
        scorer = name_scorers.NameTagScorer
        further = TAG_THRESHOLD if recipe.threshold is None else recipe.threshold
        tuned = {"threshold": further, "best_tag_threshold": tuned["threshold"]}
    return recipe, task.serve(context, recipe, scorer(prototypes), names, tuned)
