"""Fitting the reranker that the amount of data allows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import keras
import numpy as np

from rec_tag.contracts import Context
from rec_tag.models.tagging.tagger.options import TaggerOptions
from rec_tag.progress import logger
from rec_tag.reranking.dataset import Examples, RerankerDataset
from rec_tag.reranking.reranker import fit_linear, linear_reranker
from rec_tag.reranking.training import log_loss, reranker_stage

MIN_POSITIVES = 5  # From fewer right candidates a reranker would learn only to say no,
MIN_NET_POSITIVES = 1000  # and from fewer than this, logistic regression does better than the net.


def fit_reranker(
    options: TaggerOptions,
    context: Context,
    parts: list[Examples],
    valid: Callable[[], Examples],
    *,
    strong_features: list[int],
    zero_shot: bool,
) -> keras.Model | None:
    """None if the examples have nothing to teach. `parts` is emptied, to free its memory."""
    positives = sum(np.count_nonzero(part.targets >= 0.5) for part in parts)
    negatives = sum(np.count_nonzero(part.present) for part in parts) - positives
    if positives < MIN_POSITIVES or not negatives:
        logger.info("There are too few examples to train the reranker, so it is left out.")
        return None
    train_set = RerankerDataset(parts)
    parts.clear()

    # A tag with no example needs other weights than the rest, which a linear model can't give.
    if positives < MIN_NET_POSITIVES and not zero_shot:
        logger.info("With so few examples, the reranker is a logistic regression.")
        fitted = context.checkpointed("reranker", partial(fit_linear, train_set, strong_features))
        return linear_reranker(train_set.statistics(), fitted)

    stage = reranker_stage(
        train_set,
        lambda: RerankerDataset([valid()]),
        log_loss,
        units=options.units,
        batch_size=options.batch_size,
    )
    stage = replace(
        stage,
        optimizer=options.optimizer,
        epochs=options.epochs,
        patience=options.patience,
        averaged_steps=options.averaged_steps(len(train_set)),
    )
    return context.train(stage)
