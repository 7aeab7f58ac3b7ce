"""The steps that train `classifier`. Those that tune something are not repeated in a refit."""

from functools import partial

import numpy as np

from rec_tag.contracts import Context, Split
from rec_tag.encoders.windows import WindowedEncoder
from rec_tag.models.classification.classifier.boilerplate import BoilerplateFilter, fit_boilerplate
from rec_tag.models.classification.classifier.embedding import EmbeddingFeatures
from rec_tag.models.classification.classifier.ensemble import Ensemble
from rec_tag.models.classification.classifier.features import Inputs, TermFeatures
from rec_tag.models.classification.classifier.members import MEMBERS
from rec_tag.models.classification.classifier.options import ClassifierOptions
from rec_tag.models.classification.classifier.scorer import BlendScorer
from rec_tag.models.classification.classifier.with_features import fit_features
from rec_tag.models.classification.classifier.zero_shot import fit_zero_shot
from rec_tag.models.parts.kernel import KernelLayer
from rec_tag.models.parts.linear_map import LinearLayer
from rec_tag.models.parts.passages import fit_passage_filter
from rec_tag.ops.frozen import FrozenArray
from rec_tag.tasks.documents.corpus import Corpus


def fit_blend_scorer(
    options: ClassifierOptions,
    encoders: list[WindowedEncoder],
    context: Context,
    split: Split[Corpus],
) -> BlendScorer:
    train = split.train
    boilerplate = (
        BoilerplateFilter() if options.keep_boilerplate else fit_boilerplate(context, train)
    )
    texts = boilerplate.filter_all(train.texts)
    embeddings = [
        EmbeddingFeatures(context, f"encoder {number}", encoder, train, texts)
        for number, encoder in enumerate(encoders, 1)
    ]
    inputs = Inputs(train, texts, embeddings, options.keep_single_terms, options.is_fast)
    members = [member for members_of in MEMBERS for member in members_of(inputs)]

    ensemble = Ensemble(context, train, members, options.class_weights(train), options.folds)
    blend = context.frozen_on_refit("blend", partial(ensemble.tune_blend, options.cascade))
    zero_shot = fit_zero_shot(context, ensemble, blend, embeddings)
    maps = ensemble.fit_maps(blend)

    return BlendScorer(
        boilerplate,
        terms=[
            (features.featurizer, LinearLayer(fitted.rounded()))
            for features, fitted in maps.items()
            if isinstance(features, TermFeatures)
        ],
        embeddings=[
            (features.pooling, KernelLayer(features.kernel, fitted.weights, fitted.bias))
            for features, fitted in maps.items()
            if isinstance(features, EmbeddingFeatures)
        ],
        zero_shot=zero_shot,
        # A refit may have new classes, from the user's validation data.
        bias=FrozenArray(np.pad(blend["bias"], (0, len(train.names) - len(blend["bias"])))),
        has_rows=FrozenArray(train.counts > 0),
        cascade={name: float(blend[name]) for name in ("margin", "scale") if name in blend},
        needs_shared_terms=not (encoders or options.keep_single_terms),
        passages=None if options.keep_unfamiliar else fit_passage_filter(context, train, texts),
        features=fit_features(context, ensemble, blend) if train.documents.features else None,
    )
