"""What a click model gives to its task, and what a saved one remembers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NotRequired, Self, TypedDict, cast

import numpy as np

from rec_tag.contracts import Context, Recipe, Service, Split
from rec_tag.data.clicks.availability import has_titles
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.encoders.language import EncoderChoice
from rec_tag.errors import DataError
from rec_tag.options import option
from rec_tag.tasks.click.retrieval.dataset import RankingData
from rec_tag.tasks.click.retrieval.fitting import fit_ranker
from rec_tag.tasks.click.scorer import ClickScorer
from rec_tag.tasks.click.setup import Setup

RERANKER_REQUESTS = (200, 6000)  # The least and the most.


class ClickTuned(TypedDict):
    data_ends: float  # The last event of the training and validation data.
    # The trending baseline's half-life in hours, for a replay with refreshes and for one without.
    trending_hours: NotRequired[dict[str, float]]


class ClickMetadata(ClickTuned):
    learning_ends: float
    columns: dict[str, Any]
    only_clicks: bool
    history: int
    encoder: str
    fine_tuned: NotRequired[bool]
    title_dimensions: int
    max_top_k: int
    signals: NotRequired[list[str]]  # Their names, in the order of the `explain` signature.


type ClickService = Service[ClickMetadata]


def setup_of(service: ClickService) -> Setup:
    return Setup.of(service.metadata["columns"], service.metadata["title_dimensions"])


@dataclass(frozen=True, kw_only=True)
class ClickRecipe(EncoderChoice, Recipe[ClickLog]):
    """The base of a click model that is not one net. Its `fit` returns a `ClickScorer`.

    The task adds the catalogue, the signatures and a ranker for `recommend`.

    Example:
        >>> @rec_tag.register("cosine", task="click")
        ... class Cosine(rec_tag.ClickRecipe):
        ...     def fit(self, context, split):
        ...         titles = TitleVectors.fit(context, split.train, self.encoder, self.max_tokens)
        ...         return CosineScorer(titles, self.history)
    """

    max_tokens: int = option(48, "how many tokens of a text the encoder reads", ge=3)
    history: int = option(50, "how many of a user's latest clicks count", ge=1, le=1000)
    max_top_k: int = option(100, "how many items the recommend signature returns", ge=1)

    def adapted(self, data: ClickLog) -> Self:
        if not has_titles(data.items):
            raise DataError(
                f"The items of {data.source} have no titles, and this model learns from titles. "
                "Name the table of items with --items or the column of titles with --columns "
                "title=NAME, or train `recommender`, which needs none."
            )
        return super().adapted(data)

    def fit_rankers(self, context: Context, scorer: ClickScorer, data: RankingData) -> None:
        """Give `scorer` the parts that read the catalogue's counts.

        By default, the model's score is one more feature of the reranker in `recommend`. That
        learns from a part of the requests, so that it takes little time beside the model's fit.
        """
        most = np.clip(len(data.split.train) // 5, *RERANKER_REQUESTS)
        scorer.ranker = fit_ranker(context, data, int(most))

    def refit_from(
        self, context: Context, split: Split[ClickLog], first: ClickScorer
    ) -> ClickScorer:
        """The rankers stay: they know no item, only how much each signal counts."""
        scorer = cast(ClickScorer, self.fit(context, split))
        scorer.ranker, scorer.count_weights = first.ranker, first.count_weights
        return scorer
