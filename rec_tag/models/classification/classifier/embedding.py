"""The features that come from the encoder: windows, pooled to a vector, under a kernel."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from rec_tag.contracts import Arrays, Context
from rec_tag.encoders.windows import WindowedEncoder
from rec_tag.models.classification.classifier.pooling import choose_window_count, fit_pooling
from rec_tag.models.classification.classifier.scorer import EmbeddingScorer
from rec_tag.models.parts.kernel import KernelFeatures, KernelLayer
from rec_tag.models.parts.linear_map import LinearMap
from rec_tag.tasks.documents.corpus import Corpus


class EmbeddingFeatures:
    """`matrix` has the features of `texts`, which are `train`'s without their boilerplate."""

    def __init__(
        self,
        context: Context,
        train: Corpus,
        texts: np.ndarray,
        encoder: WindowedEncoder,
        words: sparse.csr_array,
    ) -> None:
        def choose_windows() -> Arrays:
            count = choose_window_count(context, encoder, train, texts, words)
            remedy = "The word features still cover the whole text."
            if count == encoder.max_windows:
                remedy += " Raise --encoder-tokens to encode more."
            replace(encoder, max_windows=count).report_truncation(texts.tolist(), remedy)
            return {"count": np.array(count)}

        count = int(context.frozen_on_refit("windows", choose_windows)["count"])
        self.encoder = replace(encoder, max_windows=count)
        windows = self.encoder.encode_all(context, texts.tolist())
        self.pooling, vectors = fit_pooling(context, windows, train)

        self.kernel = KernelFeatures.fit(vectors, context.rng("kernel"))
        self.matrix = self.kernel.matrix(vectors)
        cosines = self.kernel.cosine_weights(context.vectors(encoder.encoder, _class_texts(train)))
        self.name_cosines = LinearMap(
            cosines - cosines.mean(1, keepdims=True), np.zeros(len(train.names))
        )

    def scorer(self, members: LinearMap | None, blend: Arrays) -> EmbeddingScorer | None:
        """None if the model has no need of the encoder. `blend` may give it a zero-shot part."""
        zero_shot = None
        if "slope" in blend:
            zero_shot = self.name_cosines * float(blend["slope"])
            zero_shot = replace(zero_shot, bias=zero_shot.bias + blend["intercept"])
        if not (members or zero_shot):
            return None
        layers = (
            fitted and KernelLayer(self.kernel, fitted.weights, fitted.bias)
            for fitted in (members, zero_shot)
        )
        return EmbeddingScorer(self.encoder, self.pooling, *layers)


def _class_texts(train: Corpus) -> list[str]:
    """What is encoded for each class: its name as words, and its description."""
    names = (name.replace("_", " ") for name in train.readable_names)
    return [": ".join(filter(None, pair)) for pair in zip(names, train.descriptions, strict=True)]
