"""A contrastive loss that moves items closer together when the same users click them."""

from __future__ import annotations

import numpy as np

from rec_tag.data.clicks.ragged import PAD, RaggedArray
from rec_tag.lazy import tf
from rec_tag.models.click.sampling import choose_users

TEMPERATURE = 0.1


def draw_clicks(users: RaggedArray, rng: np.random.Generator, count: int, most: int) -> np.ndarray:
    """[count, most]: for each of `count` users, some of their clicks as item rows, and then PAD."""
    chosen = choose_users(users, rng, count)
    rows = np.full((count, most), PAD, np.int32)
    for user in range(count):
        clicks = rng.permutation(np.unique(chosen[user]))[:most]
        rows[user, : len(clicks)] = clicks
    return rows


def co_click_loss(vectors: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """[B]: a user's other clicks have to pick each of their clicks from the other users'.

    `vectors` are of unit length, one for each entry of `rows` [B, K] that is not PAD.
    """
    shape = [rows.shape[1], tf.shape(rows, tf.int64)[0], vectors.shape[-1]]
    clicks = tf.scatter_nd(tf.where(rows != PAD)[:, ::-1], vectors, shape)  # [K, B, D]
    present = tf.transpose(tf.cast(rows != PAD, tf.float32))
    others = tf.math.l2_normalize(tf.reduce_sum(clicks, axis=0) - clicks, axis=-1, epsilon=1e-6)
    logits = tf.matmul(others, clicks, transpose_b=True) / TEMPERATURE  # [K, B, B]
    hits = tf.linalg.diag_part(tf.nn.log_softmax(logits - 1e4 * (1 - present[:, None])))
    return -tf.reduce_mean(hits * present, axis=0)
