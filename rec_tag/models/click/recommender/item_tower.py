"""A tower that moves items closer together when the same users click them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rec_tag.contracts import Arrays, Batch
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.lazy import keras, tf
from rec_tag.models.click.co_clicks import co_click_loss, draw_clicks
from rec_tag.tasks.click.scorer import Encode, TitleVectors

CLICKS_PER_USER = 16
FIELD_DROPOUT = 0.3  # Of batches, for each field: the tower has to do without it at times.
MAX_CATEGORIES = 10_000
GROUPINGS = ("category", "subcategory")


@dataclass(frozen=True)
class Fields:
    """Turns an item's texts to the tower's inputs. It ignores a field that training never saw."""

    titles: TitleVectors
    groups: Mapping[str, tf.lookup.StaticHashTable]  # A name to its number; 0 if unknown.
    abstracts: bool

    @classmethod
    def of(cls, impressions: ClickLog, titles: TitleVectors) -> Fields:
        items, groups = impressions.items.iloc[impressions.used_items()], {}
        for field in GROUPINGS:
            if frequent := items[field][items[field] != ""].value_counts().index.tolist():
                names = tf.unique(tf.strings.lower(frequent[:MAX_CATEGORIES], "utf-8")).y
                numbers = tf.lookup.KeyValueTensorInitializer(names, tf.range(tf.size(names)) + 1)
                groups[field] = tf.lookup.StaticHashTable(numbers, default_value=0)
        return cls(titles, groups, abstracts=bool((items["abstract"] != "").any()))

    def __call__(self, items: Mapping[str, tf.Tensor], encode: Encode) -> dict[str, tf.Tensor]:
        texts = ("title", "abstract") if self.abstracts else ("title",)
        return {field: self.titles(items[field], encode) for field in texts} | {
            field: table.lookup(tf.strings.lower(items[field], "utf-8"))
            for field, table in self.groups.items()
        }

    def inputs(self) -> dict[str, keras.KerasTensor]:
        texts = ("title", "abstract") if self.abstracts else ("title",)
        inputs = {name: keras.Input((self.titles.encoder.dimensions,), name=name) for name in texts}
        return inputs | {name: keras.Input((), dtype="int32", name=name) for name in self.groups}


def build_tower(fields: Fields, units: int, dropout: float) -> keras.Model:
    """An item's fields to a vector of unit length. It starts as the text's own vector."""
    layers, inputs = keras.layers, fields.inputs()
    text = inputs["title"] + 0.5 * inputs["abstract"] if fields.abstracts else inputs["title"]
    hidden = layers.Dense(units)(layers.Dropout(dropout)(text))
    for field, table in fields.groups.items():
        hidden += 4 * layers.Embedding(int(table.size()) + 1, units)(inputs[field])
    hidden = layers.Dropout(dropout)(layers.ReLU()(hidden))
    change = layers.Dense(text.shape[-1], kernel_initializer="zeros")(hidden)
    return keras.Model(inputs, layers.UnitNormalization()(text + change))


def draw_examples(users: RaggedArray, rng: np.random.Generator, count: int) -> Arrays:
    """For `count` users, some of their clicks as item rows, and which fields to drop."""
    rows = draw_clicks(users, rng, count, CLICKS_PER_USER)
    return {"rows": rows, "shown": rng.random((count, 3)) >= FIELD_DROPOUT}


def tower_loss(tower: keras.Model, table: Mapping[str, tf.Tensor], batch: Batch) -> tf.Tensor:
    rows = batch["rows"][batch["rows"] != PAD]
    inputs = {field: tf.gather(values, rows) for field, values in table.items()}
    for index, field in enumerate((*GROUPINGS, "abstract")):
        if field in inputs:
            inputs[field] *= tf.cast(batch["shown"][0, index], inputs[field].dtype)
    return co_click_loss(tower(inputs, training=True), batch["rows"])
