"""After Yang et al. 2016, hierarchical attention networks for document classification."""

from __future__ import annotations

from typing import Literal

from rec_tag import layers
from rec_tag.lazy import keras
from rec_tag.models.classification.han.sentences import Sentences
from rec_tag.models.classification.token_nets import LstmNet
from rec_tag.models.documents.base import Sizes
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.documents.corpus import Corpus


@register("han", task="classification")
class Han(LstmNet):
    """Attention over the words of each sentence, then over the sentences.

    After Yang et al. (2016), Hierarchical Attention Networks for Document Classification.
    """

    word_layer: Literal["lstm", "cnn"] = option("lstm", "what reads the words of a sentence")
    sentence_tokens: int = option(32, "a longer sentence is read as several", ge=1)
    units: int = 50
    dropout: float = 0.3
    max_tokens: int = 256

    def featurizer(self, train: Corpus) -> Sentences:
        return Sentences(self.vocabulary(train), self.sentence_tokens)

    def build(self, sizes: Sizes) -> keras.Model:
        from rec_tag.models.classification.han.sentence_batching import AllSentences, ByDocument

        tokens = keras.Input((None, None), dtype="int32", name="tokens")  # [B, sentences, words]
        has_words = keras.ops.any(keras.ops.not_equal(tokens, 0), axis=-1)

        vectors, present = self.embedded(sizes, AllSentences()(tokens, has_words))  # [N, words, D]
        if self.word_layer == "lstm":
            words = self.bilstm(vectors, present)
        else:
            words = keras.layers.Conv1D(2 * self.units, 3, 1, "same", activation="relu")(vectors)
        sentences = layers.AttentionPooling(2 * self.units, name="word_attention")(words, present)

        states = self.bilstm(ByDocument()(sentences, has_words), has_words)
        document = layers.AttentionPooling(2 * self.units, name="sentence_attention")(
            states, has_words
        )
        return keras.Model(tokens, self.logits(sizes, document), name="han")
