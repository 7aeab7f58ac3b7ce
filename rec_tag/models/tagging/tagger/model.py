"""Candidates from several cheap retrievers, reranked by a small net."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import MappingProxyType
from typing import Any

from rec_tag.contracts import Context, Split
from rec_tag.encoders.defaults import COMPACT, MINI_LM
from rec_tag.models.tagging.tagger.options import TaggerOptions
from rec_tag.models.tagging.transformer_tagger import TransformerTagger
from rec_tag.registry import register
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import TagScorer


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
    reads_features = True
    presets = MappingProxyType({"fast": {"encoder": "none", "refit": False, "max_tags": 20}})

    def fit(self, context: Context, split: Split[Corpus]) -> TagScorer:
        from rec_tag.models.parts import encoder_choice, fine_tuned_mix
        from rec_tag.models.tagging.tagger import fine_tuned, training
        from rec_tag.models.tagging.tagger.linear.scorer import fit_linear
        from rec_tag.models.tagging.tagger.with_features import with_features

        fit_text: Callable[[Context, Split[Corpus]], Any]
        if self.is_fast:
            fit_text = partial(fit_linear, keep_single_terms=self.keep_single_terms)
            scorer = fit_text(context, split)
        else:
            encoders = encoder_choice.windowed_encoders(self, context, split.train)
            fit_text = partial(training.fit, self, encoders)
            scorer = fine_tuned_mix.with_fine_tuning(
                self,
                context,
                split,
                encoders,
                fit_base=fit_text,
                net=TransformerTagger,
                mix=fine_tuned.MixedScorer,
            )
        if not split.train.documents.features:
            return scorer
        return with_features(context, split, scorer, fit_text, self.max_tags)

    def refit_from(self, context: Context, split: Split[Corpus], first: TagScorer) -> TagScorer:
        from rec_tag.models.parts import fine_tuned_mix
        from rec_tag.models.tagging.tagger import training
        from rec_tag.models.tagging.tagger.linear.scorer import fit_linear
        from rec_tag.models.tagging.tagger.with_features import FeatureScorer

        if isinstance(first, FeatureScorer):  # Its layer stays: it would take more folds.
            return replace(first, base=self.refit_from(context, split, first.base))
        if self.is_fast:
            return fit_linear(context, split, self.keep_single_terms)
        refit_base = partial(training.refit, self, context, split)
        return fine_tuned_mix.refit_mix(context, split, first, refit_base)
