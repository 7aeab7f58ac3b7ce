from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rec_tag.contracts import Context, Split, Stage
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.encoders.defaults import MINI_LM
from rec_tag.lazy import keras, tf
from rec_tag.models.base import NetOptions
from rec_tag.models.click.monitor import auc_on_both
from rec_tag.models.click.recommender.ctr_prior import CtrPrior
from rec_tag.models.click.recommender.item_tower import (
    Fields,
    build_tower,
    co_click_loss,
    draw_clicks,
)
from rec_tag.models.click.recommender.scorer import Blend, fit_weights
from rec_tag.models.click.sampling import readers
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.click.scorer import TitleVectors, map_items
from rec_tag.tasks.click.scoring import cosine
from rec_tag.tasks.click.task import ClickRecipe

READERS_PER_EPOCH = (1000, 50_000)  # The fewest and the most.


@register("recommender", task="click")
@dataclass(frozen=True, kw_only=True)
class Recommender(NetOptions, ClickRecipe):
    """The best default: a reader's taste, their nearest clicks, and the title's own appeal."""

    towers: int = option(3, "how many taste towers are averaged", ge=1)
    units: int = option(256, "the size of a tower's hidden layer", ge=1)
    dropout: float = option(0.2, "the share of a tower's units that is hidden", ge=0, lt=1)
    encoder: str = MINI_LM
    learning_rate: float = 0.001
    epochs: int = 6
    patience: int = 2
    refit: bool = True

    def fit(self, context: Context, split: Split[ClickLog]) -> Blend:
        titles = TitleVectors.fit(context, split.train, self.encoder, self.max_tokens)
        fields = Fields.of(split.train, titles)
        table = map_items(context, titles, split.train.items, fields)

        stages = [self._stage(f"tower {n + 1}", split, fields, table) for n in range(self.towers)]
        # With no histories to learn from, a tower stays the text's own vector.
        towers = [
            context.train(stage) if len(readers(split.train)) else stage.build() for stage in stages
        ]
        inputs = fields.inputs()
        mean = keras.layers.UnitNormalization()(sum(tower(inputs) for tower in towers))

        appeal = CtrPrior(split.train, table["title"].numpy() / titles.encoder.dimensions**0.5)
        blend = Blend(fields, keras.Model(inputs, mean, name="towers"), appeal, self.history)
        blend.weights = context.frozen_on_refit(
            "weights",
            lambda: fit_weights(blend, split.valid, blend.table(context, split.valid.items)),
        )["weights"]
        return blend

    def _stage(
        self, name: str, split: Split[ClickLog], fields: Fields, table: dict[str, tf.Tensor]
    ) -> Stage:
        everyone = readers(split.train)
        count = int(np.clip(len(everyone), *READERS_PER_EPOCH))

        def monitor(tower: keras.Model) -> Callable[[], tuple[float, float]]:
            measure = auc_on_both(split, self.history)
            return lambda: measure(tower(table).numpy(), cosine)

        return Stage(
            name=name,
            build=lambda: build_tower(fields, self.units, self.dropout),
            optimizer=self.optimizer,
            examples=lambda rng: draw_clicks(everyone, rng, count),
            batch_size=self.batch_size,
            loss=lambda tower, batch: co_click_loss(tower, table, batch),
            epochs=self.epochs,
            averaged_steps=self.averaged_steps(count),
            monitor=monitor,
            metric="auc",
            patience=self.patience,
        )
