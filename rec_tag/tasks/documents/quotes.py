"""Whether a model is to read the quoted replies in its texts."""

from dataclasses import replace

import numpy as np
import scipy

from rec_tag import text
from rec_tag.lazy import sklearn
from rec_tag.progress import logger
from rec_tag.tasks.documents.corpus import Corpus

MIN_QUOTING_TEXTS = 20  # Fewer can't show that quotes are of use.
SAMPLE_TEXTS = 2000  # Of those that may have a quote, and as many of the others.


def with_quotes_settled(corpus: Corpus, choice: str | None) -> Corpus:
    """Unless the user has chosen, quotes are skipped if the training texts show no use for them."""
    return _skipping(corpus, choice == "skip" if choice else not _quotes_help(corpus))


def _quotes_help(corpus: Corpus) -> bool:
    columns = (cells for _, cells in corpus.documents.texts.items())
    is_hinted = np.any([cells.str.contains(text.QUOTE_HINT) for cells in columns], axis=0)
    if is_hinted.sum() < MIN_QUOTING_TEXTS:
        return False
    order = np.random.default_rng(0).permutation(len(corpus))
    rows = np.hstack([order[is_hinted[order] == each][:SAMPLE_TEXTS] for each in (True, False)])
    sample = Corpus(corpus.documents.take(rows), corpus.names)
    whole, trimmed = _skipping(sample, False), _skipping(sample, True)
    has_quote = whole.texts != trimmed.texts
    if has_quote.sum() < MIN_QUOTING_TEXTS:
        return False
    halves = trimmed.duplicates % 2 == 0
    with_quotes, without = (_hits(each, halves)[has_quote].mean() for each in (whole, trimmed))
    outcome = "help, so they are read" if with_quotes > without else "don't help, so are skipped"
    logger.info(f"Some texts quote earlier messages. Those {outcome}; --quotes overrides that.")
    return bool(with_quotes > without)


def _hits(corpus: Corpus, halves: np.ndarray) -> np.ndarray:
    """[N] mask: whether the nearest centroid of the other half's labels is one of the row's."""
    _, matrix = text.BagOfTerms.fit(corpus.texts, text.Terms(ngrams=(1, 1)))
    hits = np.zeros(len(corpus), bool)
    for test in (halves, ~halves) if 0 < halves.sum() < len(halves) else ():
        centroids = sklearn.preprocessing.normalize(corpus.labels[~test].T @ matrix[~test])
        best = scipy.sparse.csr_array(matrix[test] @ centroids.T).argmax(axis=1)
        hits[test] = corpus.labels[np.flatnonzero(test), best] > 0
    return hits


def _skipping(corpus: Corpus, skips: bool) -> Corpus:
    schema = replace(corpus.documents.schema, skips_quotes=skips)
    return Corpus(replace(corpus.documents, schema=schema), corpus.names)
