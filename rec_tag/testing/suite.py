"""One behaviour suite for every registered model."""

from __future__ import annotations

import tempfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rec_tag import api
from rec_tag.lazy import tf
from rec_tag.registry import lookup
from rec_tag.testing.planted import WORDS, Planted, planted, with_duplicates
from rec_tag.testing.tiny_bert import write_tiny_bert
from rec_tag.trained.model import Model

BATCH_TOLERANCE = 5e-5  # float32 rounding varies with the batch. A sound model stays below this.


def check_model(name: str, **options: Any) -> Model:
    """Check that a registered model behaves as all models must.

    It has to learn a planted signal, repeat itself from a seed, ignore padding and batch-mates,
    give the same results after export, and answer odd requests in TF Serving's loader. It is
    trained on small generated data that has duplicates.

    Args:
        name: The name that the model is registered under.
        **options: The model's options, which can make it smaller and quicker. `encoder` defaults
            to a tiny random BERT, so that no download is needed.

    Returns:
        The trained model.

    Raises:
        AssertionError: The model fails a check, which the message names.

    Example:
        >>> rec_tag.testing.check_model("kim_cnn", filters=8, epochs=2, learning_rate=0.02)
    """
    from rec_tag.testing.serving import check_serves

    entry = lookup(name)
    data = planted(entry.task)
    train = data.train if entry.task == "click" else with_duplicates(data.train)
    with tempfile.TemporaryDirectory() as scratch:
        if "encoder" in {field.name for field in fields(entry.recipe)}:
            options.setdefault("encoder", write_tiny_bert(Path(scratch, "bert"), WORDS))
        model = api.fit(name, train, verbose=False, **options)
        check_learns(model, data)
        predictions, twin = model.predict(data.test), api.fit(name, train, verbose=False, **options)
        _require_equal(twin.predict(data.test), predictions, 1e-5, "two runs with one seed")
        check_rows_are_independent(model, data)

        folder = model.save(Path(scratch, "saved")).rename(Path(scratch, "moved"))
        check_serves(folder, model.service)
        loaded = api.load(folder)
        _require_equal(loaded.predict(data.test), predictions, 1e-5, "before and after export")
        check_rows_are_independent(loaded, data)
    model.path = None
    return model


def check_learns(model: Model, data: Planted) -> None:
    metric = model.metric
    if not (score := model.evaluate(data.test)[metric]) >= data.pass_mark:
        raise AssertionError(
            f"The model didn't find the planted signal: {metric} {score:.3f} < {data.pass_mark}."
        )


def check_rows_are_independent(model: Model, data: Planted) -> None:
    """A request gives the same alone, padded, and beside longer, shorter and empty ones."""

    def call(**inputs: list) -> dict[str, np.ndarray]:
        tensors = {name: tf.constant(values) for name, values in inputs.items()}
        outputs = model.service.signatures["serving_default"](**tensors)
        return {name: output.numpy() for name, output in outputs.items()}

    if model.task.name == "click":
        titles = data.test[1]["title"].tolist()
        a, b, c, d, e = titles[:5]
        alone = call(history=[[a, b, c]], candidates=[[d, e]])
        batch = call(
            history=[titles[5:11], ["", a, "", b, c, ""], [""] * 6],
            candidates=[titles[11:15], [titles[15], d, "", e], [d, e, "", ""]],
        )
        beside = {"scores": batch["scores"][1:2, 1::2]}
    else:
        texts = data.test["text"].tolist()
        tried = [*texts[:12], " ".join(texts[12:20])]
        singly = [call(text=[text]) for text in tried]
        alone = {name: np.concatenate([each[name] for each in singly]) for name in singly[0]}
        batch = call(text=[" ".join(texts[20:]), *tried, "", "the", *texts])
        beside = {name: output[1 : len(tried) + 1] for name, output in batch.items()}
    for name, output in batch.items():
        if output.dtype.kind == "f" and not np.isfinite(output).all():
            raise AssertionError(f"The output {name!r} is not finite for an empty or long request.")
        if output.dtype.kind == "f":
            message = f"The output {name!r} depends on padding or on the batch."
            np.testing.assert_allclose(
                beside[name], alone[name], BATCH_TOLERANCE, BATCH_TOLERANCE, err_msg=message
            )


def _require_equal(left: pd.DataFrame, right: pd.DataFrame, tolerance: float, what: str) -> None:
    for column in right:
        found, expected = (np.hstack(table[column].tolist()) for table in (left, right))
        message = f"The {column} differ between {what}."
        if column.startswith("score"):
            np.testing.assert_allclose(found, expected, tolerance, tolerance, err_msg=message)
        else:
            np.testing.assert_array_equal(found, expected, err_msg=message)
