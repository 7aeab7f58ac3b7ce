"""Fitting `tagger`: the pooling, the candidate generator, and then the reranker."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import keras
import numpy as np

from rec_tag.contracts import Context, Split
from rec_tag.encoders.windows import optional_windowed_encoder
from rec_tag.models.tagging.tagger.candidates import CandidateGenerator, GeneratorConfig
from rec_tag.models.tagging.tagger.dataset import gather_examples
from rec_tag.models.tagging.tagger.distinct import DistinctTexts
from rec_tag.models.tagging.tagger.episodes import episodes
from rec_tag.models.tagging.tagger.index import TagNames, TrainingIndex
from rec_tag.models.tagging.tagger.off_topic import min_known_share
from rec_tag.models.tagging.tagger.options import TaggerOptions
from rec_tag.models.tagging.tagger.retrievers import RETRIEVERS
from rec_tag.models.tagging.tagger.scorer import RerankingScorer, text_vectors
from rec_tag.models.tagging.tagger.tagged_rows import TaggedRows
from rec_tag.models.tagging.tagger.window_pooling import (
    WindowPooling,
    best_poolings,
    fit_pooling,
    joined,
)
from rec_tag.progress import logger
from rec_tag.reranking.dataset import RerankerDataset
from rec_tag.reranking.reranker import fit_linear, linear_reranker
from rec_tag.reranking.training import MONITORED_ROWS, log_loss, reranker_stage
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.folds import fold_count, fold_numbers

CANDIDATES = 100  # Or --max-tags, if that is more.
FOLDS = 5  # Or more, if one would have more rows than the reranker needs.
MIN_POSITIVES = 5  # From fewer right candidates a reranker would learn only to say no,
MIN_NET_POSITIVES = 1000  # and from fewer than this, logistic regression does better than the net.
MAX_GROWTH = 1.4  # A refit keeps the reranker for up to so many times the texts.


def fit(options: TaggerOptions, context: Context, split: Split[Corpus]) -> RerankingScorer:
    train, distinct = split.train, DistinctTexts.of(split.train)
    poolings = _poolings(options, context, distinct)
    vectors = text_vectors(context, poolings, distinct.texts)
    whole = _tagged_rows(options, distinct, vectors, _tag_names(context, poolings, train))
    kinds = tuple(kind for kind in RETRIEVERS if kind.applies(whole))
    config = GeneratorConfig(kinds, max(CANDIDATES, options.max_tags), len(whole))
    retrievers = [kind(context, whole.index) for kind in kinds]

    zero_shot = train.is_listed & (train.counts == 0)
    if options.refit and (split.valid.counts[np.flatnonzero(zero_shot)] > 0).all():
        zero_shot[:] = False  # The refit will have examples of them all.
    generator = CandidateGenerator(context, retrievers, whole, config, zero_shot)

    rng, parts = context.rng("episodes"), []
    wanted = max(options.reranker_rows * CANDIDATES // config.width, 1)
    count = max(fold_count(train, FOLDS), len(whole) // wanted)
    fold_of = fold_numbers(train.groups, train.classes, count, rng)[distinct.rows]
    for part, masked, rows in episodes(whole, fold_of, wanted, zero_shot.any(), rng):
        of_fold = CandidateGenerator(
            context.within(f"fold {len(parts) + 1}"), retrievers, part, config, masked
        )
        examples = distinct.texts[rows], vectors[rows], distinct.labels[rows]
        parts.append(gather_examples(context, of_fold, *examples))
    del retrievers

    def valid_set() -> RerankerDataset:
        valid = split.valid.sample(MONITORED_ROWS, context.rng("monitored rows"))
        vectors = text_vectors(context, poolings, valid.texts)
        return RerankerDataset(
            [gather_examples(context, generator.traced, valid.texts, vectors, valid.labels)]
        )

    positives = sum(np.count_nonzero(part.targets >= 0.5) for part in parts)
    negatives = sum(np.count_nonzero(part.present) for part in parts) - positives
    if positives < MIN_POSITIVES or not negatives:
        logger.info("There are too few examples to train the reranker, so it is left out.")
        return RerankingScorer(poolings, generator)
    train_set = RerankerDataset(parts)
    del parts
    # A tag with no example needs other weights than the rest, which a linear model can't give.
    if positives < MIN_NET_POSITIVES and not zero_shot.any():
        logger.info("With so few examples, the reranker is a logistic regression.")
        fit_weights = partial(fit_linear, train_set, of_fold.strong_features)
        net = linear_reranker(train_set.statistics(), context.checkpointed("reranker", fit_weights))
    else:
        net = _fit_reranker(options, context, train_set, valid_set)
    least_known = min_known_share(context, generator.bag, split.valid.texts)
    return RerankingScorer(poolings, generator, net, _zero_shot_bias(train, zero_shot), least_known)


def refit(
    options: TaggerOptions, context: Context, split: Split[Corpus], first: RerankingScorer
) -> RerankingScorer:
    """The reranker stays if it can: it knows no tag and no word, only whom to trust how far."""
    train, distinct, config = split.train, DistinctTexts.of(split.train), first.generator.config
    if first.net is None or len(distinct) > MAX_GROWTH * config.texts:
        return fit(options, context, split)
    vectors = text_vectors(context, first.poolings, distinct.texts)
    whole = _tagged_rows(options, distinct, vectors, _tag_names(context, first.poolings, train))
    retrievers = [kind(context, whole.index) for kind in config.retrievers]
    zero_shot = train.is_listed & (train.counts == 0)
    generator = CandidateGenerator(context, retrievers, whole, config, zero_shot)
    return replace(first, generator=generator, zero_shot_bias=_zero_shot_bias(train, zero_shot))


def _poolings(
    options: TaggerOptions, context: Context, index: DistinctTexts
) -> list[WindowPooling]:
    texts, poolings = index.texts.tolist(), list[WindowPooling]()
    for number, name in enumerate([options.encoder, *options.extra_encoders]):
        if encoder := optional_windowed_encoder(name, options.encoder_tokens, texts):
            remedy = "Raise --encoder-tokens to read more."
            if poolings:  # A larger encoder reads no more than the first found useful.
                encoder = replace(encoder, max_windows=poolings[0].encoder.max_windows)
            pooling = fit_pooling(context.within(f"encoder {number + 1}"), encoder, index)
            if pooling.encoder.max_windows < encoder.max_windows:
                remedy = "On a sample of them, reading more gained next to nothing."
            if not poolings:
                pooling.encoder.report_truncation(texts, remedy)
            poolings.append(pooling)
    return best_poolings(context, poolings, index) if len(poolings) > 1 else poolings


def _tag_names(context: Context, poolings: list[WindowPooling], train: Corpus) -> TagNames:
    names, descriptions = train.readable_names, train.descriptions
    spelled = [re.sub("[-_]", " ", name) for name in names]
    described = [tag for tag, description in enumerate(descriptions) if description]

    def tag_vectors(pooling: WindowPooling) -> np.ndarray:
        encode = partial(context.vectors, pooling.encoder.encoder)
        vectors = encode(spelled)
        vectors[described] += encode([descriptions[tag] for tag in described])
        vectors[described] /= 2
        return vectors

    vectors = joined(poolings, [*map(tag_vectors, poolings)], len(names)).numpy()
    return TagNames(names, descriptions, vectors)


def _tagged_rows(
    options: TaggerOptions, distinct: DistinctTexts, vectors: np.ndarray, tags: TagNames
) -> TaggedRows:
    index = TrainingIndex.of(distinct, vectors, tags, options.keep_single_terms)
    return TaggedRows(index, np.arange(len(index)), distinct.labels, options.keep_single_terms)


def _zero_shot_bias(train: Corpus, zero_shot: np.ndarray) -> float:
    """The reranker takes a tag with no example to be as common as the tags that were masked.

    That fits a few new tags, but not a large vocabulary that is mostly unused. So all of them
    together are taken to be no more common than five tags, or than a twentieth of the tags.
    """
    most = max(np.count_nonzero(train.counts) / 20, 5)
    return float(np.log(most / max(zero_shot.sum(), most)))


def _fit_reranker(
    options: TaggerOptions,
    context: Context,
    train_set: RerankerDataset,
    valid_set: Callable[[], RerankerDataset],
) -> keras.Model:
    stage = reranker_stage(
        train_set, valid_set, log_loss, units=options.units, batch_size=options.batch_size
    )
    stage = replace(
        stage,
        optimizer=options.optimizer,
        epochs=options.epochs,
        patience=options.patience,
        averaged_steps=options.averaged_steps(len(train_set)),
    )
    return context.train(stage)
