"""Candidates from several cheap retrievers, reranked by a small net."""

from __future__ import annotations

from types import MappingProxyType
from typing import TYPE_CHECKING

from rec_tag.contracts import Context, Split
from rec_tag.encoders.defaults import COMPACT, MINI_LM
from rec_tag.models.tagging.tagger.options import TaggerOptions
from rec_tag.registry import register
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import TagScorer

if TYPE_CHECKING:
    from rec_tag.models.tagging.tagger.fine_tuned import MixedScorer
    from rec_tag.models.tagging.tagger.scorer import RerankingScorer


@register("tagger", task="tagging")
class Tagger(TaggerOptions):
    """The best default: terms, tag names and linear models propose tags, a net ranks them.

    It takes the names and descriptions in `--labels`, and predicts listed tags that have no row.

    References:
        Covington, Adams and Sargin (2016), Deep Neural Networks for YouTube Recommendations, for
        the two stages. Cormack, Clarke and Büttcher (2009), Reciprocal Rank Fusion Outperforms
        Condorcet and Individual Rank Learning Methods.
    """

    english_encoder = MINI_LM + COMPACT
    presets = MappingProxyType({"fast": {"encoder": "none", "refit": False, "max_tags": 20}})

    def fit(self, context: Context, split: Split[Corpus]) -> TagScorer:
        from rec_tag.models.tagging.tagger import fine_tuned, training
        from rec_tag.models.tagging.tagger.linear.scorer import fit_linear

        if self.is_fast:
            return fit_linear(context, split, self.keep_single_terms)
        return fine_tuned.with_fine_tuning(self, context, split, training.fit(self, context, split))

    def refit_from(
        self, context: Context, split: Split[Corpus], first: RerankingScorer | MixedScorer
    ) -> TagScorer:
        from rec_tag.models.tagging.tagger import fine_tuned, training

        if self.is_fast:
            return self.fit(context, split)
        if not isinstance(first, fine_tuned.MixedScorer):
            return training.refit(self, context, split, first)
        reranking = training.refit(self, context, split, first.reranking)
        return fine_tuned.refitted(first, context, split, reranking)
