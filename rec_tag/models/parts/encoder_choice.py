"""Which encoders a best default runs, and how many windows of a text they read."""

from dataclasses import replace

import numpy as np

from rec_tag.contracts import Arrays, Context
from rec_tag.encoders.windows import WindowedEncoder, optional_windowed_encoder
from rec_tag.models.documents.presets import EncoderOptions
from rec_tag.models.parts.kernel import KernelFeatures
from rec_tag.models.parts.pooling import frequent_labels
from rec_tag.models.parts.ridge import leave_one_out_errors
from rec_tag.progress import logger
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.text.tfidf import BagOfTerms, Terms

# Without --encoder-tokens, the training texts may have so many windows in all, or so many a text,
# or this share of their windows, whichever is most.
WINDOW_BUDGET, WINDOWS_PER_TEXT, WINDOW_SHARE = 15_000, 1.2, 0.4
SAMPLED_TEXTS = 2000
MIN_GAIN = 0.01  # Of the squared error. An extra encoder must save this, and a standard error more.


def windowed_encoders(
    options: EncoderOptions, context: Context, train: Corpus
) -> list[WindowedEncoder]:
    """The first encoder that can read the texts, and then the others that gain, the best first.

    A refit gets the same ones.
    """
    names, tokens = [options.encoder, *options.extra_encoders], options.encoder_tokens

    def choose() -> Arrays:
        texts = train.texts.tolist()
        loaded = (optional_windowed_encoder(name, tokens, texts) for name in names)
        able = {number: encoder for number, encoder in enumerate(loaded) if encoder}
        if not able:
            return {"chosen": np.zeros(0, int)}
        first = able[min(able)]
        if options.encoder_tokens is None:
            first = replace(first, max_windows=affordable_windows(context, first, train))
        remedy = "Raise --encoder-tokens to encode more."
        first.report_truncation(texts, remedy)
        chosen = _with_gain(context, able, train) if len(able) > 1 else list(able)
        return {"chosen": np.array(chosen), "windows": np.array(first.max_windows)}

    found = context.frozen_on_refit("encoders", choose)
    loaded = (optional_windowed_encoder(names[number], tokens, []) for number in found["chosen"])
    return [replace(encoder, max_windows=int(found["windows"])) for encoder in loaded if encoder]


def affordable_windows(context: Context, encoder: WindowedEncoder, train: Corpus) -> int:
    """The most windows of a text that the budget allows. The first one is always read."""
    sample = train.sample(SAMPLED_TEXTS, context.rng("counted windows"))
    counts = encoder.count_windows(sample.texts.tolist())
    budget = max(WINDOW_BUDGET / len(train), WINDOWS_PER_TEXT, WINDOW_SHARE * counts.mean())
    limits = range(1, encoder.max_windows + 1)
    return max(limit for limit in limits if np.minimum(counts, limit).mean() <= budget)


def _with_gain(context: Context, encoders: dict[int, WindowedEncoder], train: Corpus) -> list[int]:
    """Forward selection, by kernel ridge regression on the words and first windows of a sample."""
    one_of_each_group = np.unique(train.groups, return_index=True)[1]
    sample = train.take(one_of_each_group).sample(SAMPLED_TEXTS, context.rng("encoder trial"))
    targets = frequent_labels(sample.labels, least=1).toarray()
    _, words = BagOfTerms.fit(sample.texts, Terms())
    on_words = (words @ words.T).toarray()

    def gram(encoder: WindowedEncoder) -> np.ndarray:
        vectors = context.vectors(encoder.encoder, sample.texts.tolist())
        features = KernelFeatures.fit(vectors, context.rng("encoder trial")).matrix(vectors)
        return features @ features.T

    grams = {number: gram(encoder) for number, encoder in encoders.items()}

    def losses(numbers: list[int], *more: np.ndarray) -> np.ndarray:
        kernels = [*(grams[number] for number in numbers), *more]
        joined = on_words + sum(kernels) / len(kernels)
        return (leave_one_out_errors(joined, targets - targets.mean(0), alpha=1) ** 2).sum(1)

    first, *extras = encoders
    chosen, current = [first], losses([first])
    for number in sorted(extras, key=lambda number: losses([first, number]).sum()):
        # Any encoder dilutes the others, which helps where they overfit. So would a shuffled one.
        order = context.rng("shuffled encoder").permutation(len(sample))
        diluted = losses(chosen, grams[number][np.ix_(order, order)])
        gains = min(current, diluted, key=np.sum) - (tried := losses([*chosen, number]))
        is_kept = gains.sum() - np.linalg.norm(gains - gains.mean()) > MIN_GAIN * current.sum()
        outcome = "helps, so it is added" if is_kept else "gains too little, so it is left out"
        logger.info(f"On {len(sample):,} texts, {encoders[number].encoder.name} {outcome}.")
        if is_kept:
            chosen, current = [*chosen, number], tried
    return chosen
