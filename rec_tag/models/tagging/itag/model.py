"""iTag, the encoder-decoder of Tang et al. (2019)."""

from __future__ import annotations

from functools import partial
from typing import Any

from rec_tag import layers, text
from rec_tag.lazy import keras, tf
from rec_tag.models.documents.base import Sizes
from rec_tag.models.tagging.base import DropoutOptions, TaggingNet
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import Ranking


@register("itag", task="tagging")
class ITag(DropoutOptions, TaggingNet):
    """A GRU that writes tags one by one, or copies them from the text, until it chooses to stop.

    References:
        Tang et al. (2019), An Integral Tag Recommendation Model for Textual Content. AAAI.
    """

    units: int = option(128, "the size of the GRUs' states", search=[192, 256], ge=1)
    layers: int = option(1, "how many GRUs the encoder has, and the decoder", ge=1)
    attention_units: int = option(64, "the size of the attention's hidden layer", ge=1)
    copying: bool = option(True, "let the decoder copy tags whose names are in the text")
    beam_width: int = option(3, "how many sequences of tags the search follows", ge=1)
    max_tokens: int = 64
    learning_rate: float = 0.004

    def build(self, sizes: Sizes) -> keras.Model:
        from rec_tag.models.tagging.itag.decoder import TagDecoder
        from rec_tag.models.tagging.itag.tag_embeddings import tag_vectors

        tokens, embedding = sizes.tokens(), sizes.embedding()
        mentions = keras.Input((None, 2), dtype="int32", name="mentions")
        previous = keras.Input((None,), dtype="int32", name="previous")

        states = self.with_dropout(embedding(tokens))
        for _ in range(self.layers):
            states = layers.recurrent.recurrent("gru", self.units, return_sequences=True)(states)
        table = tag_vectors(embedding, sizes.features.name_tokens, tokens)
        encoder = keras.Model(tokens, (states, table), name="encoder")
        decoder = TagDecoder(
            units=self.units,
            layers=self.layers,
            attention_units=self.attention_units,
            dropout=self.dropout,
            copying=self.copying,
            prior=sizes.prior,
            name="decoder",
        )
        following = decoder(*encoder(tokens), tokens, mentions, previous)
        return keras.Model((tokens, mentions, previous), following, name="itag")

    def featurizer(self, train: Corpus) -> text.Featurizer:
        from rec_tag.models.tagging.itag.mentions import TokensAndMentions

        return TokensAndMentions(self.vocabulary(train), train.readable_names)

    def targets(self, labels: tf.Tensor, sizes: Sizes) -> tf.Tensor:
        """They are a sequence already: most frequent first, then -1 for the end."""
        return labels

    def loss(self, net: keras.Model, inputs: Any, targets: tf.Tensor) -> tf.Tensor:
        previous = tf.pad(targets[:, :-1], [[0, 0], [1, 0]], constant_values=-1)
        following = net((*inputs, previous), training=True)
        right = tf.gather(following, targets % following.shape[2], batch_dims=2)
        # The end counts once, after the last tag, or at the start of a row that has none.
        counted = (previous >= 0) | (tf.range(tf.shape(targets)[1]) == 0)
        return -tf.reduce_sum(tf.where(counted, tf.math.log(right + 1e-12), 0.0), axis=1)

    def rank(self, net: keras.Model, inputs: Any, k: int) -> Ranking:
        """The best sequence's tags come first and are kept. The others follow, by probability."""
        from rec_tag.models.tagging.itag.beam_search import beam_search

        encoder, decoder = net.get_layer("encoder"), net.get_layer("decoder")
        encoded = decoder.prepare(*encoder(inputs[0], training=False), *inputs)
        step, state = partial(decoder.step, encoded), decoder.first_state(encoded)
        chosen, marginals = beam_search(step, state, decoder.bias.shape[0], self.beam_width, k)

        tags = tf.math.top_k(tf.where(chosen, marginals + 2, marginals), k).indices
        ceiling = tf.reduce_min(tf.where(chosen, marginals, 1.0), axis=1, keepdims=True)
        scores = tf.where(chosen, marginals, tf.minimum(marginals, ceiling))
        kept = tf.math.count_nonzero(chosen, axis=1, dtype=tf.int32)
        return Ranking(tags, tf.gather(scores, tags, batch_dims=1), kept)
