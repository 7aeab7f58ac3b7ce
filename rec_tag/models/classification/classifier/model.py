"""Linear models on words, character n-grams and embeddings, blended by out-of-fold scores."""

from __future__ import annotations

from functools import partial
from types import MappingProxyType

from rec_tag.contracts import Context, Split
from rec_tag.encoders.defaults import CHINESE_BERT, COMPACT, E5_SMALL, SHALLOW
from rec_tag.models.classification.classifier.options import ClassifierOptions
from rec_tag.models.classification.transformer import Transformer
from rec_tag.registry import register
from rec_tag.tasks.classification.recipe import ClassScorer
from rec_tag.tasks.documents.corpus import Corpus


@register("classifier", task="classification")
class Classifier(ClassifierOptions):
    """The best default: linear models on words, characters and an encoder's vectors, blended.

    The members are SVMs, naive Bayes, the SVM on log-count ratios of Wang and Manning (2012),
    kernel ridge regression, and the similarity between a text and each class's name.
    """

    english_encoder = E5_SMALL + COMPACT
    weighs_classes = reads_features = True
    presets = MappingProxyType(
        {"fast": {"encoder": "none", "keep_boilerplate": True}, "best": {"cascade": False}}
    )

    def chinese_encoder(self, data: Corpus) -> str | None:
        """A class with no row needs an encoder that was trained to match sentences."""
        return CHINESE_BERT + SHALLOW if data.counts.all() else None

    def fit(self, context: Context, split: Split[Corpus]) -> ClassScorer:
        from rec_tag.models.classification.classifier import fine_tuned, training, with_features
        from rec_tag.models.parts import encoder_choice, fine_tuned_mix

        encoders = encoder_choice.windowed_encoders(self, context, split.train)
        scorer = fine_tuned_mix.with_fine_tuning(
            self,
            context,
            split,
            encoders,
            fit_base=partial(training.fit_blend_scorer, self, encoders),
            net=partial(Transformer, class_weight=self.class_weight),
            mix=fine_tuned.MixedScorer,
        )
        return with_features.with_features(scorer)

    def refit_from(self, context: Context, split: Split[Corpus], first: ClassScorer) -> ClassScorer:
        from rec_tag.models.classification.classifier import training, with_features
        from rec_tag.models.parts import encoder_choice, fine_tuned_mix

        encoders = encoder_choice.windowed_encoders(self, context, split.train)
        blend = training.fit_blend_scorer(self, encoders, context, split)
        if isinstance(first, with_features.FeatureScorer):
            first = first.base
        scorer = fine_tuned_mix.refit_mix(context, split, first, lambda _: blend)
        return with_features.with_features(scorer)
