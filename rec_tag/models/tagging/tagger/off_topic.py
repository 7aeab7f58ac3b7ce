"""Lower scores for a text of mostly unknown words, such as one in another language.

Training has met no such text, so a model would trust the few words that it knows, or the vectors.
"""

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Arrays, Context
from rec_tag.text.batches import map_texts
from rec_tag.text.tfidf import BagOfTerms
from rec_tag.text.words import Words


def min_known_share(context: Context, bag: BagOfTerms, valid_texts: np.ndarray) -> float:
    """Well below the share of known words that nearly all new texts have. A refit keeps it."""

    def measure() -> Arrays:
        shares = map_texts(lambda texts: bag.known_share(Words(texts)), valid_texts, "Calibrating")
        return {"least": 0.6 * np.quantile(np.concatenate(shares), 0.01)}

    return float(context.frozen_on_refit("known share", measure)["least"])


def off_topic_penalty(shares: tf.Tensor, least: float) -> tf.Tensor:
    """What a text's logits lose, from its share of known words."""
    return 15 * tf.nn.relu(least - shares)
