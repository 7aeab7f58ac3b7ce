"""The signatures of a text model, and calling them on a corpus."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, TypedDict

import numpy as np

from rec_tag import text
from rec_tag.contracts import Metadata, Scorer, Service
from rec_tag.lazy import tf
from rec_tag.tasks.documents.corpus import Corpus, has_title


class DocumentMetadata(TypedDict):
    """What every saved text model keeps. Each task adds its own keys."""

    layout: dict[str, Any]  # The Schema.
    inputs: list[str]  # Those of `by_column`.
    max_characters: int
    training_rows: int


def make_service(
    answer: Callable[[tf.Tensor, tf.Variable], Mapping[str, tf.Tensor]],
    scorer: Scorer,
    data: Corpus,
    metadata: Metadata,
) -> Service:
    """`answer` maps cleaned texts [B], never none, and the labels' names to the outputs."""
    schema = data.documents.schema
    inputs = input_names(schema.text)
    names = tf.Variable(data.names, trainable=False, name="names")
    counts = tf.Variable(data.counts, trainable=False, name="counts")

    @tf.function(autograph=False)
    def serving_default(raw: tf.Tensor) -> dict[str, tf.Tensor]:
        size = tf.size(raw)
        # Not every op takes an empty batch, so one gets a row, whose answer is dropped.
        raw = tf.concat([raw, tf.fill([tf.maximum(1 - size, 0)], "")], axis=0)
        outputs = answer(text.clean(raw, has_title(schema)), names)
        return {name: output[:size] for name, output in outputs.items()}

    by_text = serving_default.get_concrete_function(tf.TensorSpec([None], tf.string, "text"))

    @tf.function(autograph=False)
    def by_column(**columns: tf.Tensor) -> dict[str, tf.Tensor]:
        return by_text(text.join_columns([columns[name] for name in inputs]))

    signatures = {
        "serving_default": by_text,
        "by_column": by_column.get_concrete_function(**dict.fromkeys(inputs, text.STRINGS)),
    }
    described = {
        "layout": asdict(schema),
        "inputs": inputs,
        "max_characters": text.MAX_CHARACTERS,
        "training_rows": len(data),
    }
    state = {"names": names, "counts": counts}
    net_inputs = _net_inputs(scorer, has_title(schema))
    return Service(signatures, {**described, **metadata}, state, scorer, net_inputs=net_inputs)


def _net_inputs(scorer: Scorer, titled: bool) -> Callable[[tf.Tensor], Any] | None:
    """Raw texts to the inputs of the scorer's net. It is traced when it is first used."""
    if (from_cleaned := scorer.net_inputs) is None:
        return None
    return tf.function(
        lambda raw: from_cleaned(text.clean(raw, titled)), [text.STRINGS], autograph=False
    )


def input_names(columns: Sequence[str]) -> list[str]:
    """The inputs of `by_column`: the columns' names, as far as a SavedModel can spell them."""
    names = [re.sub("[^a-z0-9]+", "_", column.lower()).strip("_") for column in columns]
    # TF Serving would take an input whose name ends in _bytes for binary data.
    usable = all(name[:1].isalpha() and not name.endswith("_bytes") for name in names)
    if usable and len(set(names)) == len(names):
        return names
    return [f"column_{number}" for number, _ in enumerate(columns, 1)]


def label_names(service: Service) -> tuple[str, ...]:
    return tuple(name.decode() for name in service.state["names"].numpy())


def call_service(
    service: Service, data: Corpus, keep: Callable[[dict[str, np.ndarray]], Sequence[Any]]
) -> list[np.ndarray]:
    """Score `data`. `keep` picks arrays from each batch's outputs, which come back joined."""
    return call_texts(service, data.documents.joined(), keep)


def call_texts(
    service: Service, raw: Sequence[str], keep: Callable[[dict[str, np.ndarray]], Sequence[Any]]
) -> list[np.ndarray]:
    texts = np.array(raw, object)

    def call(rows: np.ndarray) -> Sequence[Any]:
        outputs = service.signatures["serving_default"](text=tf.constant(texts[rows], tf.string))
        return keep({name: output.numpy() for name, output in outputs.items()})

    # A call has a fixed cost, which a quick model feels. A batch may hold a score for each label.
    most = np.clip(2**21 // service.state["names"].shape[0], 64, 256)
    return text.map_by_length(call, text.text_lengths(texts), "Scoring", most)


def call_scorer(score: Callable[[tf.Tensor], Any], texts: np.ndarray) -> Any:
    """Run a Scorer's method on many cleaned texts. Its tensors come back as whole arrays."""
    traced = tf.function(lambda batch: score(batch), autograph=False).get_concrete_function(
        text.STRINGS
    )

    def call(rows: np.ndarray) -> list[np.ndarray]:
        outputs = tf.nest.flatten(traced(tf.constant(texts[rows], tf.string)))
        return [output.numpy() for output in outputs if output is not None]

    arrays = iter(text.map_by_length(call, text.text_lengths(texts), "Scoring"))
    return tf.nest.map_structure(
        lambda output: None if output is None else next(arrays), traced.structured_outputs
    )
