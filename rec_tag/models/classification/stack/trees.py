"""XGBoost's trees, run by TensorFlow ops."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf


def tree_arrays(booster: Any) -> dict[str, np.ndarray]:
    """A booster's nodes as arrays, numbered across its trees. A leaf is its own child."""
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]

    def joined(field: str) -> np.ndarray:
        return np.concatenate([tree[field] for tree in model["trees"]])

    sizes = np.array([len(tree["left_children"]) for tree in model["trees"]])
    roots = sizes.cumsum() - sizes
    children = np.stack([joined("left_children"), joined("right_children")], axis=1)
    own = np.arange(len(children))[:, None]
    children = np.where(children < 0, own, children + roots.repeat(sizes)[:, None])
    return {
        "roots": roots.astype(np.int32),
        "outputs": np.array(model["tree_info"], np.int32),
        "children": children.astype(np.int32),
        "features": joined("split_indices").astype(np.int32),
        "values": joined("split_conditions").astype(np.float32),  # A threshold, or a leaf's score.
    }


class Trees(tf.Module):
    """Features [B, F], none missing, to the sum of each output's trees, [B, outputs]."""

    def __init__(self, arrays: Mapping[str, np.ndarray], depth: int) -> None:
        super().__init__()
        self.depth, self.size = depth, int(arrays["outputs"].max()) + 1
        self.arrays = {
            name: tf.Variable(values, trainable=False, name=name) for name, values in arrays.items()
        }

    def __call__(self, features: tf.Tensor) -> tf.Tensor:
        trees = {name: tf.convert_to_tensor(values) for name, values in self.arrays.items()}
        nodes = tf.tile(trees["roots"][None], [tf.shape(features)[0], 1])  # [B, trees]
        for _ in range(self.depth):
            asked = tf.gather(features, tf.gather(trees["features"], nodes), batch_dims=1)
            goes_right = tf.cast(asked >= tf.gather(trees["values"], nodes), tf.int32)
            nodes = tf.gather_nd(trees["children"], tf.stack([nodes, goes_right], axis=-1))
        leaves = tf.transpose(tf.gather(trees["values"], nodes))
        return tf.transpose(tf.math.unsorted_segment_sum(leaves, trees["outputs"], self.size))
