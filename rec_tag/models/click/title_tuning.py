"""Fine-tuning the encoder of a click net, before the net learns from its vectors.

Training both at once would encode some 1,600 titles for each of the net's steps.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rec_tag import encoders, ops
from rec_tag.contracts import Context
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.ragged import PAD
from rec_tag.lazy import keras, tf
from rec_tag.models.base import NetOptions, fine_tuning_optimizer
from rec_tag.models.click.co_clicks import co_click_loss, draw_clicks
from rec_tag.models.click.sampling import user_histories
from rec_tag.progress import logger

CLICKS_PER_USER = 8
MIN_USERS, MAX_USERS = 500, 20_000  # In an epoch.
OPTIONS = NetOptions(epochs=3, batch_size=32, learning_rate=5e-4, weight_decay=0.01, averaging=0)


def tuned_on_co_clicks(
    context: Context, clicks: ClickLog, encoder: encoders.Encoder, layers: int
) -> encoders.Encoder:
    """`encoder`, with its top `layers` trained to put the titles of one user's clicks together."""
    lower, users = encoders.LowerLayers(encoder, layers), user_histories(clicks)
    if not len(users):
        logger.info("No user has two earlier clicks, so the encoder can't be fine-tuned.")
        return encoder
    clicked = np.unique(users.flat())
    store = lower.store(clicks.items["title"].iloc[clicked].tolist())
    users = replace(users, values=np.searchsorted(clicked, users.values))
    count = int(np.clip(len(users), MIN_USERS, MAX_USERS))

    def build() -> keras.Model:
        states = keras.Input((None, lower.width))
        return keras.Model(states, lower.top_layers(dropout=0.1)(states))

    def loss(net: keras.Model, batch: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        vectors = net(batch[0], training=True)
        return co_click_loss(
            ops.centre_and_normalise(vectors, tf.reduce_mean(vectors, 0)), batch[1]
        )

    stage = OPTIONS.make_stage(
        "encoder",
        build=build,
        examples=lambda rng: {"rows": draw_clicks(users, rng, count, CLICKS_PER_USER)},
        epoch_size=count,
        prepare=lambda batch: (store.take(batch["rows"][batch["rows"] != PAD]), batch["rows"]),
        loss=loss,
    )
    net = context.train(replace(stage, optimizer=fine_tuning_optimizer(OPTIONS, stage)))
    return encoders.TunedEncoder(lower, net.get_layer("top_layers"))
