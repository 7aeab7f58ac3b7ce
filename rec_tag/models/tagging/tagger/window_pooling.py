"""One vector for a text of any length: a learned mean of the vectors of its windows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Arrays, Context
from rec_tag.encoders.windows import WindowedEncoder, Windows
from rec_tag.models.tagging.tagger.distinct import DistinctTexts
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.vectors import centre_and_normalise, rbf_kernel
from rec_tag.progress import logger
from rec_tag.text.tfidf import BagOfTerms, Terms

SAMPLED_TEXTS = 2000
SAMPLED_TAGS = 200
MIN_LONG_TEXTS = 50  # Fewer can't show which pooling is best,
MIN_TEXTS_TO_TRUNCATE = 500  # and fewer than this can't show that later windows add nothing.
GAINS, DECAYS = (1.0, 0.0, 3.0), (0.25, 0.0, 1.0)  # The first of each is the default.
# The judge may lose this share of the variance it explains: the other retrievers make up for it.
TOLERANCE = 0.04
MIN_GAIN = 0.002  # Of that variance, for each extra encoder.


@dataclass(frozen=True)
class WindowPooling:
    """A window's weight is its length times relevance ** `gain` times exp(-`decay` position).

    Relevance is how far a linear model's scores for the tags are from their means, if it sees only
    that window. So a greeting or a signature counts for little, wherever it stands.
    """

    encoder: WindowedEncoder
    mean: FrozenArray  # [D]
    weights: FrozenArray  # [D, tags]
    gain: float = GAINS[0]
    decay: float = DECAYS[0]

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """[B] to [B, D]."""
        return self.pool(self.encoder(texts))

    def encode_all(self, context: Context, texts: np.ndarray) -> np.ndarray:
        """The same for many texts, through the vector cache."""
        parts = np.split(texts, range(50_000, len(texts), 50_000))
        return np.concatenate([self.pool(self.encoder.encode_all(context, list(p))) for p in parts])

    def pool(self, windows: Windows) -> tf.Tensor:
        scores = centre_and_normalise(windows.vectors, self.mean.all) @ self.weights.all
        log_relevance = tf.math.log(tf.reduce_sum(scores**2, axis=1) + 1e-4) / 2
        positions = tf.cast(windows.positions, tf.float32)
        return windows.mean(self.gain * log_relevance - self.decay * positions)


def fit_pooling(context: Context, encoder: WindowedEncoder, index: DistinctTexts) -> WindowPooling:
    """Choose the weights, and how many windows to read, on a sample of the training texts."""
    sample = index.first(SAMPLED_TEXTS)
    windows = encoder.encode_all(context, list(sample.texts))
    mean, weights = _window_ridge(windows, _targets(sample))
    pooling = WindowPooling(encoder, FrozenArray(mean), FrozenArray(weights))
    if np.count_nonzero(windows.positions == 1) >= MIN_LONG_TEXTS:
        best = context.checkpointed("pooling", lambda: _search(pooling, sample, windows))
        encoder = replace(encoder, max_windows=int(best["windows"]))
        pooling = replace(
            pooling, encoder=encoder, gain=float(best["gain"]), decay=float(best["decay"])
        )
    return pooling


def joined(poolings: list[WindowPooling], vectors: list[tf.Tensor], rows: tf.Tensor) -> tf.Tensor:
    """[rows, D]: the `vectors` of each encoder side by side. Several are made to count alike."""
    if len(poolings) > 1:
        pairs = zip(vectors, poolings, strict=True)
        vectors = [centre_and_normalise(each, pooling.mean.all) for each, pooling in pairs]
    return tf.concat([tf.zeros([rows, 0]), *vectors], axis=1)


def best_poolings(
    context: Context, poolings: list[WindowPooling], index: DistinctTexts
) -> list[WindowPooling]:
    """The combination that does best on a sample of the texts, for what its encoders cost."""
    sample = index.first(SAMPLED_TEXTS)
    subsets = [
        subset
        for size in range(1, len(poolings) + 1)
        for subset in combinations(range(len(poolings)), size)
    ]

    def choose() -> Arrays:
        explained = _judge(sample)
        vectors = [pooling.encode_all(context, sample.texts) for pooling in poolings]

        def worth(subset: tuple[int, ...]) -> float:
            parts = [poolings[n] for n in subset], [vectors[n] for n in subset]
            extras = len({*subset} - {0})
            return explained(joined(*parts, len(sample)).numpy()) - MIN_GAIN * extras

        return {"chosen": np.array(max(subsets, key=worth))}

    chosen = [poolings[number] for number in context.frozen_on_refit("encoders", choose)["chosen"]]
    names = " and ".join(pooling.encoder.encoder.name for pooling in chosen)
    logger.info(f"Leave-one-out scores on a sample of the texts are best with {names}.")
    return chosen


def _targets(sample: DistinctTexts) -> np.ndarray:
    targets = sample.labels[:, :SAMPLED_TAGS].toarray()
    targets *= targets.sum(0) >= 10  # A rarer tag's weights would give its texts away.
    return targets - targets.mean(0)


def _judge(sample: DistinctTexts) -> Callable[[np.ndarray], float]:
    """The share of the tags' variance that kernel ridge regression explains, leaving one out.

    It has the texts' vectors, and the words of the whole text.
    """
    _, terms = BagOfTerms.fit(sample.texts, Terms(scale=1.2))
    lexical, targets = (terms @ terms.T).toarray(), _targets(sample)

    def explained(vectors: np.ndarray) -> float:
        units = centre_and_normalise(vectors, vectors.mean(0))
        gram = lexical + rbf_kernel(units, units, 1.0).numpy()
        inverse = np.linalg.inv(gram + np.eye(len(gram), dtype=np.float32))
        errors = inverse @ targets / np.diag(inverse)[:, None]
        return 1 - float(np.sum(errors**2)) / max(float(np.sum(targets**2)), 1e-9)

    return explained


def _window_ridge(windows: Windows, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and weights of a ridge regression from each window to its text's tags."""
    mean = windows.vectors.numpy().mean(0)
    inputs = centre_and_normalise(windows.vectors, mean).numpy().astype(np.float64)
    scatter = inputs.T @ inputs + np.eye(len(mean))
    return mean, np.linalg.solve(scatter, inputs.T @ targets[windows.rows])


def _search(pooling: WindowPooling, sample: DistinctTexts, windows: Windows) -> Arrays:
    judge = _judge(sample)

    def explained(candidate: WindowPooling, count: int) -> float:
        return judge(candidate.pool(windows.first(count)).numpy())

    most = pooling.encoder.max_windows
    grid = [replace(pooling, gain=gain, decay=decay) for gain, decay in product(GAINS, DECAYS)]
    results = [explained(candidate, most) for candidate in grid]
    best, enough = grid[np.argmax(results)], max(results) - TOLERANCE * abs(max(results))
    counts = [n for n in (1, 2, 4) if n < most and len(sample) >= MIN_TEXTS_TO_TRUNCATE]
    count = next((n for n in counts if explained(best, n) >= enough), most)
    return {"gain": np.array(best.gain), "decay": np.array(best.decay), "windows": np.array(count)}
