"""The steps that train `classifier`. Those that tune something are not repeated in a refit."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rec_tag.contracts import Arrays, Context
from rec_tag.encoders.windows import WindowedEncoder, optional_windowed_encoder
from rec_tag.models.classification.classifier.boilerplate import BoilerplateFilter, find_boilerplate
from rec_tag.models.classification.classifier.embedding import EmbeddingFeatures
from rec_tag.models.classification.classifier.ensemble import Ensemble
from rec_tag.models.classification.classifier.features import fit_fast_features, fit_term_features
from rec_tag.models.classification.classifier.scorer import BlendScorer
from rec_tag.models.parts.linear_map import LinearLayer, LinearMap, Matrix
from rec_tag.ops.frozen import FrozenArray
from rec_tag.progress import logger
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.text.tfidf import Terms

if TYPE_CHECKING:
    from rec_tag.models.classification.classifier.model import Classifier


def train_classifier(options: Classifier, context: Context, train: Corpus) -> BlendScorer:
    encoders = _encoders(options, context, train)
    boilerplate = BoilerplateFilter(_boilerplate(options, context, train))
    texts = boilerplate.filter_all(train.texts)
    words = Terms(keep_single=options.keep_single_terms)
    fit_terms = fit_fast_features if options.is_fast else fit_term_features
    terms = fit_terms(texts, words, len(train.names))
    matrices: dict[str, Matrix] = {name: features.matrix for name, features in terms.items()}

    embeddings = {
        name: EmbeddingFeatures(context.within(name), train, texts, encoder, matrices["words"])
        for name, encoder in encoders.items()
    }
    matrices |= {name: embedding.matrix for name, embedding in embeddings.items()}
    name_cosines = {name: embedding.name_cosines for name, embedding in embeddings.items()}
    settings = options.folds, options.cascade
    ensemble = Ensemble(
        context, train, matrices, options.class_weights(train), name_cosines, *settings
    )
    blend = context.frozen_on_refit("blend", ensemble.fit_blend)
    weights = context.checkpointed("weights", lambda: ensemble.fit_members(blend))

    fitted = {
        name: LinearMap.from_arrays(weights, name) for name in matrices if f"{name}.bias" in weights
    }
    zero_shot_by = next(iter(embeddings), None)
    scorers = {
        name: embedding.scorer(fitted.get(name), blend if name == zero_shot_by else {})
        for name, embedding in embeddings.items()
    }
    strongest_first = sorted(scorers, key=lambda name: -_ridge_weight(ensemble, blend, name))
    return BlendScorer(
        boilerplate,
        [
            (terms[name].featurizer, LinearLayer(fitted[name].rounded()))
            for name in terms
            if name in fitted
        ],
        [scorer for name in strongest_first if (scorer := scorers[name])],
        # A refit may have new classes, from the user's validation data.
        bias=FrozenArray(np.pad(blend["bias"], (0, len(train.names) - len(blend["bias"])))),
        has_rows=FrozenArray(train.counts > 0),
        needs_shared_terms=not (encoders or options.keep_single_terms),
        cascade={name: float(blend[name]) for name in ("margin", "scale") if name in blend},
    )


def _encoders(options: Classifier, context: Context, train: Corpus) -> dict[str, WindowedEncoder]:
    """Those that can read the texts, under short names that differ."""
    names, tokens = [options.encoder, *options.extra_encoders], options.encoder_tokens

    def try_on_texts() -> Arrays:
        loaded = (optional_windowed_encoder(name, tokens, train.texts.tolist()) for name in names)
        return {"used": np.array([encoder is not None for encoder in loaded])}

    found = {}
    for number in np.flatnonzero(context.frozen_on_refit("encoders", try_on_texts)["used"]):
        if encoder := optional_windowed_encoder(names[number], tokens, []):
            found[f"encoder {number + 1}" if len(names) > 1 else "embeddings"] = encoder
    if not (found or train.counts.all()):
        logger.warning("Without an encoder, a class that has no training row is never predicted.")
    return found


def _ridge_weight(ensemble: Ensemble, blend: Arrays, features: str) -> float:
    own = (member for member in ensemble.members if member.features == features)
    return sum(float(blend.get(member.name, 0)) for member in own if "ridge" in member.name)


def _boilerplate(options: Classifier, context: Context, train: Corpus) -> np.ndarray:
    if options.keep_boilerplate:
        return np.empty(0, np.int64)
    rng = context.rng("boilerplate")
    found = context.frozen_on_refit("boilerplate", lambda: {"hashes": find_boilerplate(train, rng)})
    return found["hashes"]
