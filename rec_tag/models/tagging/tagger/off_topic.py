"""Lower scores for a text of mostly unknown words, such as one in another language.

Training has met no such text, so a model would trust the few words that it knows, or the vectors.
"""

import numpy as np
import tensorflow as tf


def min_known_share(shares: np.ndarray) -> float:
    """Well below the share of known words that nearly all ordinary texts have."""
    return 0.6 * float(np.quantile(shares, 0.01)) if len(shares) else 0.0


def off_topic_penalty(shares: tf.Tensor, least: float) -> tf.Tensor:
    """What a text's logits lose, from its share of known words."""
    return 15 * tf.nn.relu(least - shares)
