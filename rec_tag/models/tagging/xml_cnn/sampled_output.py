"""An output layer whose training step costs the same however many labels there are."""

from typing import Any

import keras
import tensorflow as tf

HARD_NEGATIVES = 4


@keras.saving.register_keras_serializable("rec_tag")
class SampledOutput(keras.layers.Layer):
    """Features [B, H] to a logit per label. Training calls `sampled_loss` instead.

    Each label remembers its hard negatives: the wrong labels that scored highest when it was
    last true.
    """

    def __init__(self, labels: int, negatives: int, prior: Any = "zeros", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.labels, self.negatives, self.prior = labels, negatives, prior
        self.seeds = keras.random.SeedGenerator()

    def build(self, features_shape: tuple) -> None:
        self.rows = self.add_weight((self.labels, features_shape[-1]), name="label_rows")
        self.bias = self.add_weight((self.labels,), self.prior, name="label_bias")
        self.hard_negatives = self.add_weight(
            (self.labels, HARD_NEGATIVES),
            "zeros",
            dtype="int64",
            trainable=False,
            aggregation="only_first_replica",
            name="hard_negatives",
        )

    def call(self, features: tf.Tensor) -> tf.Tensor:
        return tf.matmul(features, self.rows, transpose_b=True) + self.bias

    def sampled_loss(self, features: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """[B]: an unbiased estimate of the binary cross-entropy. -1 pads `labels` [B, n].

        The batch's labels and their hard negatives count in full; a sample stands for the rest.
        """
        true, which = tf.unique(tf.cast(labels[labels >= 0], tf.int64))
        hard_negatives = tf.reshape(tf.gather(self.hard_negatives.value, true), [-1])
        hard = tf.unique(tf.concat([true, hard_negatives], axis=0)).y
        drawn = keras.random.randint((self.negatives,), 0, self.labels, "int64", self.seeds)
        scored, _, counts = tf.unique_with_counts(tf.concat([hard, drawn], axis=0))
        stands_for = tf.cast(counts, tf.float32) * (self.labels / self.negatives)
        weights = tf.where(tf.range(tf.size(scored)) < tf.size(hard), 1.0, stands_for)

        logits = tf.matmul(features, tf.gather(self.rows.value, scored), transpose_b=True)
        logits += tf.gather(self.bias.value, scored)
        texts = tf.cast(tf.where(labels >= 0)[:, 0], tf.int32)
        pairs = tf.stack([texts, which], axis=1)  # The true labels lead `scored`.
        truth = tf.scatter_nd(pairs, tf.ones_like(which, tf.float32), tf.shape(logits))

        wrong = tf.pad(logits - 1e9 * truth, [[0, 0], [0, HARD_NEGATIVES]], constant_values=-2e9)
        best_wrong = tf.gather(
            tf.pad(scored, [[0, HARD_NEGATIVES]]), tf.math.top_k(wrong, HARD_NEGATIVES).indices
        )
        a_text_of_each = tf.math.unsorted_segment_min(texts, which, tf.size(true))
        updates = tf.IndexedSlices(tf.gather(best_wrong, a_text_of_each), true)
        self.hard_negatives.value.scatter_update(updates)
        return tf.linalg.matvec(tf.nn.sigmoid_cross_entropy_with_logits(truth, logits), weights)

    def compute_output_shape(self, features_shape: tuple) -> tuple:
        return (features_shape[0], self.labels)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "labels": self.labels, "negatives": self.negatives}
