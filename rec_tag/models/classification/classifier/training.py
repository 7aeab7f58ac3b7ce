"""The steps that train `classifier`. Those that tune something are not repeated in a refit."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from rec_tag.contracts import Arrays, Context
from rec_tag.encoders.windows import WindowedEncoder, optional_windowed_encoder
from rec_tag.models.classification.classifier.boilerplate import BoilerplateFilter, find_boilerplate
from rec_tag.models.classification.classifier.embedding import EmbeddingFeatures
from rec_tag.models.classification.classifier.ensemble import Ensemble
from rec_tag.models.classification.classifier.features import fit_term_features
from rec_tag.models.classification.classifier.members import EMBEDDING
from rec_tag.models.classification.classifier.scorer import BlendScorer
from rec_tag.models.classification.linear_map import LinearLayer, LinearMap, Matrix
from rec_tag.models.classification.solvers import affordable_terms
from rec_tag.ops.frozen import FrozenArray
from rec_tag.progress import logger
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.text.tfidf import Terms

if TYPE_CHECKING:
    from rec_tag.models.classification.classifier.model import Classifier


def train_classifier(options: Classifier, context: Context, train: Corpus) -> BlendScorer:
    encoder = _encoder(options, context, train)
    boilerplate = BoilerplateFilter(_boilerplate(options, context, train))
    texts = boilerplate.filter_all(train.texts)
    max_terms = affordable_terms(len(train.names), Terms.max_terms)
    words = Terms(max_terms=max_terms, keep_single=options.keep_single_terms)
    terms = fit_term_features(texts, words)
    matrices: dict[str, Matrix] = {name: features.matrix for name, features in terms.items()}

    embedding = None
    if encoder:
        embedding = EmbeddingFeatures(context, train, texts, encoder, matrices["words"])
        matrices[EMBEDDING] = embedding.matrix
    name_cosines = embedding.name_cosines if embedding else None
    ensemble = Ensemble(
        context, train, matrices, options.class_weights(train), name_cosines, options.folds
    )
    blend = context.frozen_on_refit("blend", ensemble.fit_blend)
    weights = context.checkpointed("weights", lambda: ensemble.fit_members(blend))

    fitted = {
        name: LinearMap.from_arrays(weights, name) for name in matrices if f"{name}.bias" in weights
    }
    return BlendScorer(
        boilerplate,
        [(terms[name].featurizer, LinearLayer(fitted[name])) for name in terms if name in fitted],
        embedding.scorer(fitted.get(EMBEDDING), blend) if embedding else None,
        # A refit may have new classes, from the user's validation data.
        bias=FrozenArray(np.pad(blend["bias"], (0, len(train.names) - len(blend["bias"])))),
        has_rows=FrozenArray(train.counts > 0),
        needs_shared_terms=not (encoder or options.keep_single_terms),
    )


def _encoder(options: Classifier, context: Context, train: Corpus) -> WindowedEncoder | None:
    """None if there is to be none, or if it can't read the texts."""
    load = partial(optional_windowed_encoder, options.encoder, options.encoder_tokens)

    def try_on_texts() -> Arrays:
        return {"used": np.array(load(train.texts.tolist()) is not None)}

    if context.frozen_on_refit("encoder", try_on_texts)["used"]:
        return load(texts=[])
    if not train.counts.all():
        logger.warning("Without an encoder, a class that has no training row is never predicted.")
    return None


def _boilerplate(options: Classifier, context: Context, train: Corpus) -> np.ndarray:
    if options.keep_boilerplate:
        return np.empty(0, np.int64)
    rng = context.rng("boilerplate")
    found = context.frozen_on_refit("boilerplate", lambda: {"hashes": find_boilerplate(train, rng)})
    return found["hashes"]
