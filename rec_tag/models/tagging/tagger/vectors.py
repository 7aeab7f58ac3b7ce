"""The vectors of texts and of tags' names, with those of several encoders side by side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Context
from rec_tag.encoders.windows import WindowedEncoder
from rec_tag.models.parts.pooling import WindowPooling, fit_pooling
from rec_tag.models.tagging.tagger.distinct import DistinctTexts
from rec_tag.ops.vectors import centre_and_normalise


@dataclass(frozen=True)
class Vectorizer:
    """It gives [N, D], where D is 0 without an encoder."""

    poolings: list[WindowPooling]  # One for each encoder.

    @classmethod
    def fit(
        cls, context: Context, encoders: list[WindowedEncoder], train: DistinctTexts
    ) -> tuple[Self, np.ndarray]:
        """The vectorizer, and vectors of the texts that owe nothing to their own tags."""
        data = train.texts, train.labels, train.groups
        fitted = [
            fit_pooling(context.within(f"encoder {number}"), encoder, *data)
            for number, encoder in enumerate(encoders, 1)
        ]
        vectorizer = cls([pooling for pooling, _ in fitted])
        return vectorizer, vectorizer._joined([each for _, each in fitted], len(train)).numpy()

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        return self._joined([pooling(texts) for pooling in self.poolings], tf.size(texts))

    def encode_all(self, context: Context, texts: np.ndarray) -> np.ndarray:
        """The same for many texts, through the vector cache."""
        vectors = [pooling.encode_all(context, texts) for pooling in self.poolings]
        return self._joined(vectors, len(texts)).numpy()

    def encode_tags(
        self, context: Context, names: Sequence[str], descriptions: Sequence[str]
    ) -> np.ndarray:
        """A tag's name and its description, if it has one, count alike."""
        spelled = [re.sub("[-_]", " ", name) for name in names]
        described = [tag for tag, description in enumerate(descriptions) if description]

        def by_one(pooling: WindowPooling) -> np.ndarray:
            encode = partial(context.vectors, pooling.encoder.encoder)
            vectors = encode(spelled)
            vectors[described] += encode([descriptions[tag] for tag in described])
            vectors[described] /= 2
            return vectors

        return self._joined([*map(by_one, self.poolings)], len(names)).numpy()

    def _joined(self, vectors: list[tf.Tensor], rows: tf.Tensor | int) -> tf.Tensor:
        if len(vectors) > 1:  # They are made to count alike.
            pairs = zip(vectors, self.poolings, strict=True)
            vectors = [centre_and_normalise(each, pooling.mean.all) for each, pooling in pairs]
        return tf.concat([tf.zeros([rows, 0]), *vectors], axis=1)
