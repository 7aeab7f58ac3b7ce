"""Scoring a text by its cosine to a vector for each label, which begins as that of its name."""

from dataclasses import dataclass

import numpy as np
import scipy
import tensorflow as tf
from sklearn.preprocessing import normalize

from rec_tag.contracts import Context
from rec_tag.encoders.windows import WindowedEncoder
from rec_tag.ops.frozen import FrozenArray
from rec_tag.ops.vectors import centre_and_normalise, coarse_mean
from rec_tag.progress import logger
from rec_tag.tasks.classification.recipe import ClassScorer
from rec_tag.tasks.tagging.recipe import Ranking, TagScorer

SCALE = 30.0  # From a cosine to a logit.
ROUNDS, NAME_SHARE = 6, 0.3  # Of moving each label's vector to the texts that it attracts.
MIN_TEXTS_PER_LABEL = 5  # Fewer would move it by chance, and show in the saved model.
# A text is on topic if its cosine to a name is this share of a typical name's best, and not tiny.
ON_TOPIC, MIN_COSINE, MIN_ON_TOPIC_SHARE = 0.5, 0.2, 0.1
MAX_SCORES = 20_000_000  # Texts times labels.


@dataclass(frozen=True, eq=False)
class Prototypes:
    encoder: WindowedEncoder
    mean: FrozenArray  # [D]
    vectors: FrozenArray  # [labels, D], of length 1.

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """[B] to [B, labels] that sum to 1."""
        return self.of_vectors(self.encoder(texts).mean())

    def of_vectors(self, vectors: tf.Tensor) -> tf.Tensor:
        units = centre_and_normalise(tf.math.l2_normalize(vectors, 1), self.mean.all)
        return tf.nn.softmax(SCALE * tf.matmul(units, self.vectors.all, transpose_b=True))

    def score_all(self, context: Context, texts: np.ndarray) -> np.ndarray:
        return self.of_vectors(self.encoder.encode_all(context, texts.tolist()).mean()).numpy()


@dataclass
class NameClassScorer(ClassScorer):
    prototypes: Prototypes

    def probabilities(self, texts: tf.Tensor) -> tf.Tensor:
        return self.prototypes(texts)

    def score_all(self, context: Context, texts: np.ndarray) -> np.ndarray:
        return self.prototypes.score_all(context, texts)


@dataclass
class NameTagScorer(TagScorer):
    prototypes: Prototypes

    def rank(self, texts: tf.Tensor, k: int) -> Ranking:
        scores, tags = tf.math.top_k(self.prototypes(texts), k)
        return Ranking(tags, scores)


def fit_prototypes(
    context: Context, encoder: WindowedEncoder, names: np.ndarray, pool: np.ndarray
) -> Prototypes:
    """From a text for each label, and from unlabelled texts, of which there may be none."""

    def units(texts: np.ndarray) -> np.ndarray:
        return normalize(encoder.encode_all(context, texts.tolist()).mean().numpy())

    of_names = units(names)
    mean, vectors = np.zeros(of_names.shape[1]), of_names
    if len(pool):
        texts = units(context.rng("pool").permutation(pool)[: MAX_SCORES // len(names)])
        mean, vectors = adapted(of_names, texts) or (mean, vectors)
    return Prototypes(encoder, FrozenArray(mean), FrozenArray(vectors))


def adapted(names: np.ndarray, texts: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The texts' mean and the labels' vectors, from unit vectors. None if too few are on topic."""
    cosines, among = texts @ names.T, names @ names.T
    np.fill_diagonal(among, -1)
    # The other names set the scale where the whole pool is off topic.
    least = max(*(ON_TOPIC * np.median(each.max(0)) for each in (cosines, among)), MIN_COSINE)
    near = texts[cosines.max(1) >= least]
    if len(near) < max(MIN_TEXTS_PER_LABEL * len(names), MIN_ON_TOPIC_SHARE * len(texts)):
        logger.info(f"Only {len(near):,} texts of the pool are near a name, so it is left out.")
        return None
    logger.info(f"Adapting to the {len(near):,} of {len(texts):,} texts that are near a name.")
    mean = coarse_mean(near)
    near, vectors = normalize(near - mean), (start := normalize(names - names.mean(0)))
    for _ in range(ROUNDS):  # Soft k-means, in which each centre stays tied to its name.
        shares = scipy.special.softmax(SCALE * near @ vectors.T, axis=1)
        has_texts = shares.sum(0)[:, None] >= MIN_TEXTS_PER_LABEL
        centres = normalize(shares.T @ near) * has_texts
        vectors = normalize(NAME_SHARE * start + (1 - NAME_SHARE) * centres)
    return mean, vectors
