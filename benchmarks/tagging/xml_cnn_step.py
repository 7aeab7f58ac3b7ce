"""The time of one xml_cnn training step by the number of tags, on random batches."""

import json
import time

import keras
import numpy as np
import tensorflow as tf

from rec_tag.models.documents.base import Sizes
from rec_tag.models.tagging.xml_cnn.model import XmlCnn
from rec_tag.text.vocabulary import whole_words

WORDS, TOKENS, TAGS_PER_TEXT, WARM_UP, STEPS = 20_000, 32, 4, 20, 100


def milliseconds(tags: int) -> float:
    recipe = XmlCnn()
    text = [f"w{number}" for number in range(WORDS)]
    sizes = Sizes(
        tags, keras.initializers.Constant(-8), whole_words(text, TOKENS, 128, keep_single=True)
    )
    net, optimizer = recipe.build(sizes), recipe.lazy_optimizer()
    optimizer.build(net.trainable_variables)

    @tf.function(autograph=False)
    def step() -> tf.Tensor:
        tokens = tf.random.uniform([recipe.batch_size, TOKENS], 1, WORDS, tf.int32)
        labels = tf.random.uniform([recipe.batch_size, TAGS_PER_TEXT], 0, tags, tf.int32)
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(recipe.loss(net, tokens, labels))
        optimizer.apply(tape.gradient(loss, net.trainable_variables), net.trainable_variables)
        return loss

    times = []
    for _ in range(WARM_UP + STEPS):
        started = time.perf_counter()
        float(step())
        times.append(time.perf_counter() - started)
    return 1000 * float(np.median(times[WARM_UP:]))


if __name__ == "__main__":
    print(json.dumps({"milliseconds": {10**n: milliseconds(10**n) for n in (4, 5, 6)}}))
