"""The features that come from an encoder: windows, pooled to a vector, under a kernel."""

import numpy as np

from rec_tag.contracts import Context
from rec_tag.encoders.windows import WindowedEncoder
from rec_tag.models.parts.kernel import KernelFeatures
from rec_tag.models.parts.linear_map import LinearMap
from rec_tag.models.parts.pooling import fit_pooling
from rec_tag.ops.vectors import centre_and_normalise
from rec_tag.tasks.documents.corpus import Corpus

# Fewer than for tags, because the members have weights for every class in any case.
MIN_PROBED_ROWS = 3


class EmbeddingFeatures:
    """`matrix` has the features of `texts`, which are `train`'s without their boilerplate."""

    def __init__(
        self,
        context: Context,
        name: str,
        encoder: WindowedEncoder,
        train: Corpus,
        texts: np.ndarray,
    ) -> None:
        self.name, context = name, context.within(name)
        self.pooling, vectors = fit_pooling(
            context, encoder, texts, train.labels, train.groups, MIN_PROBED_ROWS
        )
        self.kernel = KernelFeatures.fit(vectors, context.rng("kernel"))
        self.matrix = self.kernel.matrix(vectors)

        names = context.vectors(encoder.encoder, _class_texts(train))
        names = centre_and_normalise(names, self.kernel.mean.all).numpy()
        self.class_vectors = (names - names.mean(0)).T  # [D, C]

    @property
    def name_cosines(self) -> LinearMap:
        """From `matrix` to the cosine between a text and each class's name, less their mean."""
        weights = self.kernel.from_unit_weights(self.class_vectors)
        return LinearMap(weights, np.zeros(weights.shape[1]))


def _class_texts(train: Corpus) -> list[str]:
    """What is encoded for each class: its name as words, and its description."""
    names = (name.replace("_", " ") for name in train.readable_names)
    return [": ".join(filter(None, pair)) for pair in zip(names, train.descriptions, strict=True)]
