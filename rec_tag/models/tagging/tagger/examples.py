"""The reranker's examples: each text's candidates, and which of them are right."""

from __future__ import annotations

import numpy as np
import tensorflow as tf
from scipy import sparse

from rec_tag.contracts import Context, RowStep
from rec_tag.models.tagging.tagger.candidates import Generate
from rec_tag.reranking.dataset import Examples
from rec_tag.text.batches import map_by_length, text_lengths

_ROWS_AT_ONCE = 512


def map_shared(
    context: Context, step: RowStep, texts: np.ndarray, label: str, rows: int = 64
) -> list[np.ndarray]:
    """`map_by_length`, with the texts shared among the workers."""

    def share(mine: np.ndarray) -> list[np.ndarray]:
        return map_by_length(lambda some: step(mine[some]), text_lengths(texts[mine]), label, rows)

    return context.shared(share, len(texts))


def gather_examples(
    context: Context,
    generate: Generate,
    texts: np.ndarray,
    vectors: np.ndarray,
    labels: sparse.csr_array,
) -> Examples:
    """The batches are large, so that a fold's generator needn't be traced."""

    def examples(rows: np.ndarray) -> list[np.ndarray]:
        found = generate(tf.constant(texts[rows], tf.string), tf.constant(vectors[rows]))
        tags, priors, features = (part.numpy() for part in found[:3])
        targets = labels[np.repeat(rows, tags.shape[1]), np.maximum(tags, 0).ravel()]
        return [features, priors, tags >= 0, targets.reshape(tags.shape) * (tags >= 0)]

    return Examples(*map_shared(context, examples, texts, "Gathering candidates", _ROWS_AT_ONCE))
