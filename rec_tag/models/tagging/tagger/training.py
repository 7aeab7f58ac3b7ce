"""Fitting `tagger`: the vectors, the retrievers, their out-of-fold candidates, and the reranker."""

from dataclasses import replace

import numpy as np

from rec_tag.contracts import Context, Split
from rec_tag.encoders.windows import WindowedEncoder
from rec_tag.models.tagging.tagger.candidates import CandidateGenerator, GeneratorConfig
from rec_tag.models.tagging.tagger.distinct import DistinctTexts
from rec_tag.models.tagging.tagger.episodes import episodes, zero_shot_bias
from rec_tag.models.tagging.tagger.examples import gather_examples
from rec_tag.models.tagging.tagger.index import TagNames, TrainingIndex
from rec_tag.models.tagging.tagger.off_topic import min_known_share
from rec_tag.models.tagging.tagger.options import TaggerOptions
from rec_tag.models.tagging.tagger.reranking import fit_reranker
from rec_tag.models.tagging.tagger.retrievers import RETRIEVERS
from rec_tag.models.tagging.tagger.scorer import RerankingScorer
from rec_tag.models.tagging.tagger.tagged_rows import TaggedRows
from rec_tag.models.tagging.tagger.vectors import Vectorizer
from rec_tag.reranking.dataset import Examples
from rec_tag.reranking.training import MONITORED_ROWS
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.folds import fold_count, fold_numbers

CANDIDATES = 100  # Or --max-tags, if that is more.
FOLDS = 5  # Or more, if one would have more rows than the reranker needs.
MAX_GROWTH = 1.4  # A refit keeps the reranker for up to so many times the texts.


def fit(
    options: TaggerOptions, encoders: list[WindowedEncoder], context: Context, split: Split[Corpus]
) -> RerankingScorer:
    train, distinct = split.train, DistinctTexts.of(split.train)
    vectorizer, vectors = Vectorizer.fit(context, encoders, distinct)
    whole = _tagged_rows(options, distinct, vectors, _tag_names(context, vectorizer, train))

    zero_shot = _lacks_examples(train)
    if options.refit and (split.valid.counts[np.flatnonzero(zero_shot)] > 0).all():
        zero_shot[:] = False  # The refit will have examples of them all.

    kinds = tuple(kind for kind in RETRIEVERS if kind.applies(whole))
    config = GeneratorConfig(kinds, max(CANDIDATES, options.max_tags), len(whole))
    retrievers = [kind(context, whole.index) for kind in kinds]
    generator = CandidateGenerator(context, retrievers, whole, config, zero_shot)

    rng, parts = context.rng("episodes"), list[Examples]()
    wanted = max(options.reranker_rows * CANDIDATES // config.width, 1)
    count = max(fold_count(train, FOLDS), len(whole) // wanted)
    fold_of = fold_numbers(distinct.groups, distinct.strata, count, rng)
    for part, masked, rows in episodes(whole, fold_of, wanted, bool(zero_shot.any()), rng):
        fold = context.within(f"fold {len(parts) + 1}")
        of_fold = CandidateGenerator(fold, retrievers, part, config, masked)
        held_out = distinct.texts[rows], vectors[rows], distinct.labels[rows]
        parts.append(gather_examples(context, of_fold, *held_out))
    del retrievers

    def valid_examples() -> Examples:
        valid = split.valid.sample(MONITORED_ROWS, context.rng("monitored rows"))
        vectors = vectorizer.encode_all(context, valid.texts)
        return gather_examples(context, generator.traced, valid.texts, vectors, valid.labels)

    net = fit_reranker(
        options,
        context,
        parts,
        valid_examples,
        strong_features=generator.strong_features(),
        zero_shot=bool(zero_shot.any()),
    )
    bias = zero_shot_bias(train.counts, zero_shot)
    least_known = min_known_share(context, generator.bag, split.valid.texts)
    return RerankingScorer(vectorizer, generator, net, bias, least_known)


def refit(
    options: TaggerOptions, context: Context, split: Split[Corpus], first: RerankingScorer
) -> RerankingScorer:
    """The reranker stays if it can: it knows no tag and no word, only whom to trust how far."""
    train, distinct = split.train, DistinctTexts.of(split.train)
    vectorizer, config = first.vectorizer, first.generator.config
    if first.net is None or len(distinct) > MAX_GROWTH * config.texts:
        return fit(options, [pooling.encoder for pooling in vectorizer.poolings], context, split)

    vectors = vectorizer.encode_all(context, distinct.texts)
    whole = _tagged_rows(options, distinct, vectors, _tag_names(context, vectorizer, train))
    retrievers = [kind(context, whole.index) for kind in config.retrievers]
    zero_shot = _lacks_examples(train)
    generator = CandidateGenerator(context, retrievers, whole, config, zero_shot)
    bias = zero_shot_bias(train.counts, zero_shot)
    return replace(first, generator=generator, zero_shot_bias=bias)


def _tag_names(context: Context, vectorizer: Vectorizer, train: Corpus) -> TagNames:
    names, descriptions = train.readable_names, train.descriptions
    return TagNames(names, descriptions, vectorizer.encode_tags(context, names, descriptions))


def _tagged_rows(
    options: TaggerOptions, distinct: DistinctTexts, vectors: np.ndarray, tags: TagNames
) -> TaggedRows:
    index = TrainingIndex.of(distinct, vectors, tags, options.keep_single_terms)
    return TaggedRows(index, np.arange(len(index)), distinct.labels, options.keep_single_terms)


def _lacks_examples(train: Corpus) -> np.ndarray:
    """[tags] mask of those that only --labels knows."""
    return train.is_listed & (train.counts == 0)
