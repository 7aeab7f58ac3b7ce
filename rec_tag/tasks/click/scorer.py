"""What every click model is at inference: items to vectors, and vectors to scores."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rec_tag import encoders, ops
from rec_tag.contracts import Context, Scorer
from rec_tag.data.clicks.click_log import TEXT_FIELDS, ClickLog
from rec_tag.lazy import tf
from rec_tag.progress import track
from rec_tag.tasks.click.retrieval.ranker import Ranker

Encode = Callable[["tf.Tensor"], "tf.Tensor"]
ITEMS_PER_CALL = 4096


@dataclass(frozen=True)
class TitleVectors:
    """Frozen vectors, less the training mean, and scaled so that a component is about ±1.

    Raw BERT vectors all point much the same way, and what tells them apart is what is left.
    """

    encoder: encoders.Encoder
    mean: np.ndarray

    @classmethod
    def fit(cls, context: Context, clicks: ClickLog, encoder: str, max_tokens: int) -> TitleVectors:
        return cls.of(context, clicks, encoders.load_encoder(encoder, max_tokens))

    @classmethod
    def of(cls, context: Context, clicks: ClickLog, encoder: encoders.Encoder) -> TitleVectors:
        titles = clicks.items["title"].iloc[clicks.used_items()].tolist()
        encoder.require_fit(titles, clicks.source)
        return cls(encoder, context.vectors(encoder, titles).mean(axis=0, dtype=np.float64))

    def __call__(self, texts: tf.Tensor, encode: Encode) -> tf.Tensor:
        """[N] to [N, D]; zeros for an empty text."""
        centred = ops.centre_and_normalise(encode(texts), self.mean.astype(np.float32))
        return tf.where(texts[:, None] == "", 0.0, centred * self.encoder.dimensions**0.5)


class ClickScorer(Scorer, ABC):
    """A click model at inference. A subclass gives `score`, and may override `embed`.

    Args:
        titles: The map from titles to vectors.
        history: How many of a user's latest clicks `score` reads.

    Example:
        >>> class CosineScorer(rec_tag.ClickScorer):
        ...     def score(self, history, candidates):
        ...         return tf.linalg.matvec(candidates, tf.reduce_mean(history, axis=1))
    """

    ranks_catalogue = True  # Whether `score` is a feature of the ranker in `recommend`.
    # `ClickRecipe.fit_rankers` sets these.
    ranker: Ranker
    count_weights: np.ndarray | None = None  # Of what events add to the score of a known id.

    def __init__(self, titles: TitleVectors, history: int) -> None:
        self.titles = titles
        self.history = history

    @property
    def title_dimensions(self) -> int:
        return self.titles.encoder.dimensions

    def encode(self, items: Mapping[str, tf.Tensor]) -> tf.Tensor:
        """As `vectors`, in the exported graph."""
        return self.vectors(items, self.titles.encoder)

    @abstractmethod
    def score(self, history: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
        """The latest clicks [B, self.history, D], zeros in front, and [B, C, D] to [B, C]."""

    def embed(self, items: Mapping[str, tf.Tensor], encode: Encode) -> tf.Tensor:
        """The TEXT_FIELDS, [N] each, to [N, D], which must start with the title's own vector.

        `encode` gives the frozen encoder's vectors.
        """
        return self.titles(items["title"], encode)

    def vectors(self, items: Mapping[str, tf.Tensor], encode: Encode) -> tf.Tensor:
        """As `embed`, but an item with no title is all zeros: padding."""
        items = {name: tf.strings.strip(texts) for name, texts in items.items()}
        return tf.where(items["title"][:, None] == "", 0.0, self.embed(items, encode))

    def table(self, context: Context, items: pd.DataFrame, dtype: type = np.float32) -> np.ndarray:
        """[N, D]: what the exported `encode` gives, but through the vector cache."""

        def vectors(texts: Mapping[str, tf.Tensor], encode: Encode) -> tf.Tensor:
            return tf.cast(self.vectors(texts, encode), dtype)

        return map_items(context, self.titles, items, vectors)


class UntitledScorer(ClickScorer):
    """For items with no titles: all are alike, so only their counts tell them apart."""

    ranks_catalogue = False

    def __init__(self, history: int) -> None:
        self.history = history

    @property
    def title_dimensions(self) -> int:
        return 0

    def encode(self, items: Mapping[str, tf.Tensor]) -> tf.Tensor:
        return tf.ones([tf.size(items["title"]), 1])

    def score(self, history: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
        return tf.zeros_like(candidates[..., 0])

    def table(self, context: Context, items: pd.DataFrame, dtype: type = np.float32) -> np.ndarray:
        return np.ones((len(items), 1), dtype)


def map_items(
    context: Context,
    titles: TitleVectors,
    items: pd.DataFrame,
    embed: Callable[[Mapping[str, tf.Tensor], Encode], Any],
) -> Any:
    """Run `embed` over a table of items, a part at a time, with the cache as its encoder.

    The result has the structure that `embed` returns, with an array in place of each tensor.
    """

    def cached(texts: tf.Tensor) -> tf.Tensor:
        return tf.constant(context.vectors(titles.encoder, [t.decode() for t in texts.numpy()]))

    def room_for(part: tf.Tensor) -> np.ndarray:
        return np.empty((len(items), *part.shape[1:]), part.dtype.as_numpy_dtype)

    whole = None
    for start in track(range(0, len(items), ITEMS_PER_CALL), "Items"):
        rows = slice(start, start + ITEMS_PER_CALL)
        parts = embed(text_tensors(items[rows]), cached)
        whole = tf.nest.map_structure(room_for, parts) if whole is None else whole
        for array, part in zip(tf.nest.flatten(whole), tf.nest.flatten(parts), strict=True):
            array[rows] = part
    return whole


def text_tensors(items: pd.DataFrame) -> dict[str, tf.Tensor]:
    return {name: tf.constant(items[name].tolist(), tf.string) for name in TEXT_FIELDS}
