"""The best default for clicks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Literal, Self

import numpy as np

from rec_tag.contracts import Context, Split, Stage
from rec_tag.data.clicks.availability import has_titles
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.data.clicks.ragged import RaggedArray
from rec_tag.encoders.defaults import COMPACT, MINI_LM, STATIC
from rec_tag.lazy import keras, tf
from rec_tag.models.base import NetOptions
from rec_tag.models.click.monitor import auc_monitor
from rec_tag.models.click.recommender.ctr_prior import CtrPrior
from rec_tag.models.click.recommender.item_tower import (
    Fields,
    build_tower,
    draw_examples,
    tower_loss,
)
from rec_tag.models.click.recommender.scorer import (
    RecommenderScorer,
    fit_count_weights,
    fit_text_weights,
)
from rec_tag.models.click.sampling import user_histories
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.click.impression_scoring import cosine
from rec_tag.tasks.click.recipe import ClickRecipe
from rec_tag.tasks.click.retrieval.dataset import RankingData
from rec_tag.tasks.click.retrieval.fitting import fit_ranker
from rec_tag.tasks.click.scorer import ClickScorer, TitleVectors, UntitledScorer, map_items

TOWERS = 3
MIN_USERS_PER_EPOCH, MAX_USERS_PER_EPOCH = 1000, 50_000
MAX_USERS_WITHOUT_IMPRESSIONS = 8000


@register("recommender", task="click")
@dataclass(frozen=True, kw_only=True)
class Recommender(NetOptions, ClickRecipe):
    """The best default: items by trend, taste, repeats, text and attributes, in a learned order.

    `recommend` retrieves candidates from the whole catalogue, and a small net reranks them.
    `predict` ranks given candidates by a user embedding from the item towers, the nearest clicked
    titles and a prior on the title's click rate, plus a known item's recent click rate.

    Example:
        >>> model = rec_tag.fit("recommender", "log/")
        >>> model.recommend(["N1", "N2"])
    """

    preset: Literal["fast", "default", "best"] = option(
        "default", "fast runs no transformer; best learns from more requests of a large log"
    )
    towers: int | None = option(
        None, "how many item towers are averaged (default: 3, or 1 for a log of clicks alone)", ge=1
    )
    units: int = option(256, "the size of a tower's hidden layer", search=[128, 512], ge=1)
    dropout: float = option(
        0.2, "the dropout rate in the item towers", search=(0.0, 0.5), ge=0, lt=1
    )
    reranker_requests: int = option(24_000, "the most requests that the reranker learns from", ge=1)
    learning_rate: float = 0.001
    epochs: int = 6
    patience: int = 2
    refit: bool = option(
        True, "after validation, learn again from all rows, if there are non-clicks"
    )

    english_encoder = MINI_LM + COMPACT
    presets = MappingProxyType(
        {
            "fast": {"towers": 1, "epochs": 4, "reranker_requests": 8000, "refit": False},
            "best": {"reranker_requests": 72_000},
        }
    )

    def adapted(self, data: ClickLog) -> Self:
        """A log of clicks alone is judged by its lists, in which the towers play no part.

        It gets one tower, and no refit, which would change nothing else.
        """
        if not has_titles(data.items):
            return replace(self, refit=False)
        if data.sampled_negatives:
            return replace(super().adapted(data), towers=self.towers or 1, refit=False)
        return replace(super().adapted(data), towers=self.towers or TOWERS)

    def with_encoder(self, name: str) -> Self:
        is_fast = self.preset == "fast"
        return replace(self, encoder=name.removesuffix(COMPACT) + STATIC if is_fast else name)

    def fit(self, context: Context, split: Split[ClickLog]) -> ClickScorer:
        if not has_titles(split.train.items):
            return UntitledScorer(self.history)
        titles = TitleVectors.fit(context, split.train, self.encoder, self.max_tokens)
        fields = Fields.of(split.train, titles)
        table = map_items(context, titles, split.train.items, fields)
        prior = CtrPrior(split.train, table["title"])
        table = {field: tf.constant(values) for field, values in table.items()}

        histories = user_histories(split.train)
        names = [f"tower {number + 1}" for number in range(self.towers or TOWERS)]
        stages = [self._tower_stage(name, split, histories, fields, table) for name in names]
        # With no histories to learn from, a tower stays the text's own vector.
        towers = [context.train(stage) if len(histories) else stage.build() for stage in stages]
        inputs = fields.inputs()
        mean = keras.layers.UnitNormalization()(sum(tower(inputs) for tower in towers))

        scorer = RecommenderScorer(
            fields, keras.Model(inputs, mean, name="towers"), prior, self.history
        )
        scorer.weights = context.frozen_on_refit(
            "weights", lambda: fit_text_weights(context, scorer, split.valid)
        )["weights"]
        return scorer

    def fit_rankers(self, context: Context, scorer: ClickScorer, data: RankingData) -> None:
        rng = context.rng("stale impressions")
        fitted = context.checkpointed("count weights", lambda: fit_count_weights(data, rng))
        scorer.count_weights = fitted["weights"].astype(np.float32)
        scorer.ranker = fit_ranker(context, data, self.reranker_requests)

    def _tower_stage(
        self,
        name: str,
        split: Split[ClickLog],
        histories: RaggedArray,
        fields: Fields,
        table: dict[str, tf.Tensor],
    ) -> Stage:
        most = (
            MAX_USERS_WITHOUT_IMPRESSIONS if split.train.sampled_negatives else MAX_USERS_PER_EPOCH
        )
        count = int(np.clip(len(histories), MIN_USERS_PER_EPOCH, most))

        def monitor(tower: keras.Model) -> Callable[[], tuple[float, float]]:
            measure = auc_monitor(split, self.history)

            def vectors(rows: np.ndarray) -> np.ndarray:
                return tower(
                    {field: tf.gather(each, rows) for field, each in table.items()}
                ).numpy()

            return lambda: measure(vectors, cosine)

        return self.make_stage(
            name,
            build=lambda: build_tower(fields, self.units, self.dropout),
            examples=lambda rng: draw_examples(histories, rng, count),
            epoch_size=count,
            loss=lambda tower, batch: tower_loss(tower, table, batch),
            monitor=monitor,
            metric="auc",
        )
