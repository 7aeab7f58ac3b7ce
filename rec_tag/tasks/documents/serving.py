"""The signatures of a text model, and calling them on a corpus."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np

from rec_tag import text
from rec_tag.contracts import Metadata, Scorer, Service
from rec_tag.data.documents.documents import Schema
from rec_tag.lazy import tf
from rec_tag.tasks.documents.corpus import Corpus, cleaned
from rec_tag.tasks.documents.summary import ValidationSummary


class FeatureFindings(TypedDict):
    """Out of fold, the accuracy on the training rows or, for tags, the micro-F1."""

    text: float  # From the text alone.
    both: float  # With the columns of --features.
    gains: dict[str, float]  # By column: how much lower `both` is without it.


class DocumentMetadata(TypedDict):
    """What every saved text model keeps. Each task adds its own keys."""

    layout: dict[str, Any]  # The Schema.
    inputs: list[str]  # Those of `by_column`.
    max_characters: int
    training_rows: int
    features: NotRequired[FeatureFindings]
    validation: NotRequired[ValidationSummary]  # If anything validated it, from format 3 on.
    names_only: NotRequired[bool]  # It has seen no labelled text.


class TextBatch(NamedTuple):
    """What a Scorer that sets `reads_columns` gets."""

    texts: tf.Tensor  # [B], cleaned.
    columns: Mapping[str, tf.Tensor]  # [B] strings for each of `Schema.features`. "" is missing.

    @property
    def contents(self) -> tf.Tensor:
        """[B]: the text and the cells, joined. A row gets an answer unless this is blank."""
        return tf.strings.join([self.texts, *self.columns.values()], " ")


def make_service(
    answer: Callable[[TextBatch, tf.Variable], Mapping[str, tf.Tensor]],
    scorer: Scorer,
    data: Corpus,
    metadata: Metadata,
) -> Service:
    """`answer` maps a batch, which is never empty, and the labels' names to the outputs."""
    schema = data.documents.schema
    inputs = input_names([*schema.text, *schema.features])
    names = tf.Variable(data.names, trainable=False, name="names")
    counts = tf.Variable(data.counts, trainable=False, name="counts")

    @tf.function(autograph=False)
    def answer_raw(*cells: tf.Tensor) -> dict[str, tf.Tensor]:
        size = tf.size(cells[0])
        # Not every op takes an empty batch, so one gets a row, whose answer is dropped.
        padding = tf.fill([tf.maximum(1 - size, 0)], "")
        raw, *features = (tf.concat([column, padding], axis=0) for column in cells)
        columns = dict(zip(schema.features, features, strict=True))
        outputs = answer(TextBatch(cleaned(raw, schema), columns), names)
        return {name: output[:size] for name, output in outputs.items()}

    # Both signatures call this one trace.
    traced = answer_raw.get_concrete_function(*[text.STRINGS] * (1 + len(schema.features)))

    @tf.function(autograph=False)
    def serving_default(raw: tf.Tensor) -> dict[str, tf.Tensor]:
        return traced(raw, *(tf.fill(tf.shape(raw), "") for _ in schema.features))

    @tf.function(autograph=False)
    def by_column(**columns: tf.Tensor) -> dict[str, tf.Tensor]:
        cells, count = [columns[name] for name in inputs], len(schema.text)
        return traced(text.join_columns(cells[:count]), *cells[count:])

    signatures = {
        "serving_default": serving_default.get_concrete_function(
            tf.TensorSpec([None], tf.string, "text")
        ),
        "by_column": by_column.get_concrete_function(**dict.fromkeys(inputs, text.STRINGS)),
    }
    described = {
        "layout": asdict(schema),
        "inputs": inputs,
        "max_characters": text.MAX_CHARACTERS,
        "training_rows": len(data),
    }
    if findings := getattr(scorer, "feature_findings", None):
        described["features"] = findings
    state = {"names": names, "counts": counts}
    net_inputs = _net_inputs(scorer, schema)
    return Service(signatures, {**described, **metadata}, state, scorer, net_inputs=net_inputs)


def _net_inputs(scorer: Scorer, schema: Schema) -> Callable[[tf.Tensor], Any] | None:
    """Raw texts to the inputs of the scorer's net. It is traced when it is first used."""
    if (from_cleaned := scorer.net_inputs) is None:
        return None
    return tf.function(
        lambda raw: from_cleaned(cleaned(raw, schema)), [text.STRINGS], autograph=False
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
    documents = data.documents
    if not documents.features:
        texts = np.array(documents.joined(), object)
        return _call_signature(service, "serving_default", {"text": texts}, keep)
    cells = [*documents.texts.to_numpy(object).T, *documents.features.values()]
    inputs = dict(zip(service.metadata["inputs"], cells, strict=True))
    return _call_signature(service, "by_column", inputs, keep)


def _call_signature(
    service: Service,
    signature: str,
    inputs: Mapping[str, np.ndarray],
    keep: Callable[[dict[str, np.ndarray]], Sequence[Any]],
) -> list[np.ndarray]:
    def call(rows: np.ndarray) -> Sequence[Any]:
        outputs = service.signatures[signature](**_tensors(inputs, rows))
        return keep({name: output.numpy() for name, output in outputs.items()})

    # A call has a fixed cost, which a quick model feels. A batch may hold a score for each label.
    most = np.clip(2**21 // service.state["names"].shape[0], 64, 256)
    lengths = np.sum([text.text_lengths(cells) for cells in inputs.values()], axis=0)
    return text.map_by_length(call, lengths, "Scoring", most)


def call_scorer(score: Callable[[tf.Tensor], Any], texts: np.ndarray) -> Any:
    """Run a Scorer's method on many cleaned texts. Its tensors come back as whole arrays."""
    return call_on_batches(lambda batch: score(batch.texts), texts, {})


def call_on_batches(
    score: Callable[[TextBatch], Any], texts: np.ndarray, columns: Mapping[str, np.ndarray]
) -> Any:
    """As `call_scorer`, for a method that takes other columns too."""
    function = tf.function(lambda *parts: score(TextBatch(*parts)), autograph=False)
    traced = function.get_concrete_function(text.STRINGS, dict.fromkeys(columns, text.STRINGS))

    def call(rows: np.ndarray) -> list[np.ndarray]:
        outputs = traced(tf.constant(texts[rows], tf.string), _tensors(columns, rows))
        return [output.numpy() for output in tf.nest.flatten(outputs) if output is not None]

    arrays = iter(text.map_by_length(call, text.text_lengths(texts), "Scoring"))
    return tf.nest.map_structure(
        lambda output: None if output is None else next(arrays), traced.structured_outputs
    )


def _tensors(columns: Mapping[str, np.ndarray], rows: np.ndarray) -> dict[str, tf.Tensor]:
    return {name: tf.constant(cells[rows], tf.string) for name, cells in columns.items()}
