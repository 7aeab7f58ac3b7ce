"""The topical attention-based LSTM of Li et al. (2016)."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Literal

import numpy as np

from rec_tag import layers, text
from rec_tag.contracts import Context, Scorer, Split
from rec_tag.lazy import keras, tf
from rec_tag.models.documents.base import Sizes
from rec_tag.models.tagging.base import DropoutOptions, TaggingNet, softmax_loss
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import Ranking


@register("tlstm", task="tagging")
class Tlstm(DropoutOptions, TaggingNet):
    """An LSTM whose attention is steered by the text's LDA topics.

    References:
        Li, Liu, Jiang and Zhang (2016), Hashtag Recommendation with Topical Attention-Based LSTM.
        COLING.
    """

    head: Literal["sigmoid", "softmax1", "softmax2"] = option(
        "sigmoid",
        "sigmoid learns all of a text's tags; the others learn its most frequent one, and keep "
        "a tag above 0.5 (softmax1) or the best --top-k (softmax2)",
    )
    top_k: int = option(3, "how many tags softmax2 keeps", ge=1)
    units: int = option(128, "the size of the LSTM's state", search=[64, 256], ge=1)
    attention_units: int = option(64, "the size of the attention's hidden layer", ge=1)
    topics: int = option(100, "how many LDA topics; 0 leaves plain attention", ge=0)
    max_tokens: int = 64
    learning_rate: float = 0.004

    def build(self, sizes: Sizes) -> keras.Model:
        tokens = sizes.tokens()
        topics = keras.Input((self.topics,), name="topics") if self.topics else None
        # Padding comes last, so it can't reach a state that counts, and the LSTM needs no mask.
        vectors = self.with_dropout(sizes.embedding()(tokens))
        states = layers.recurrent.recurrent("lstm", self.units, return_sequences=True)(vectors)
        pooled = layers.AttentionPooling(self.attention_units)(states, tokens > 0, topics)
        logits = sizes.output()(keras.layers.Dropout(self.dropout)(pooled))
        return keras.Model((tokens, topics) if self.topics else tokens, logits, name="tlstm")

    def fit(self, context: Context, split: Split[Corpus]) -> Scorer:
        return self.fit_on(context, split, self.featurizer(split.train, context))

    def featurizer(self, train: Corpus, context: Context | None = None) -> text.Featurizer:
        from rec_tag.models.tagging.tlstm.topics import WORDS, TokensAndTopics, fit_topics

        vocabulary = self.vocabulary(train)
        if not self.topics or context is None:  # `build` needs no more than this.
            return vocabulary
        words = replace(WORDS, keep_single=self.keep_single_terms)
        bag, counts = text.BagOfTerms.fit(train.texts, words)
        rng = context.rng("topics")
        lda = context.checkpointed(
            "topics", lambda: {"weights": fit_topics(counts, self.topics, rng)}
        )
        return TokensAndTopics(vocabulary, bag, lda["weights"])

    def prior(self, train: Corpus) -> np.ndarray:
        if self.head == "sigmoid":
            return super().prior(train)
        return np.log(np.bincount(train.classes + 1, minlength=len(train.names) + 1)[1:] + 0.1)

    def targets(self, labels: tf.Tensor, sizes: Sizes) -> tf.Tensor:
        # Tags are numbered most frequent first.
        return super().targets(labels if self.head == "sigmoid" else labels[:, :1], sizes)

    def loss(self, net: keras.Model, inputs: Any, targets: tf.Tensor) -> tf.Tensor:
        if self.head == "sigmoid":
            return super().loss(net, inputs, targets)
        return softmax_loss(net(inputs, training=True), targets)

    def rank(self, net: keras.Model, inputs: Any, k: int) -> Ranking:
        if self.head == "sigmoid":
            return super().rank(net, inputs, k)
        scores, tags = tf.math.top_k(tf.nn.softmax(net(inputs, training=False)), k)
        if self.head == "softmax1":
            return Ranking(tags, scores, tf.cast(scores[:, 0] > 0.5, tf.int32))
        return Ranking(tags, scores, tf.fill(tf.shape(tags)[:1], min(self.top_k, k)))
