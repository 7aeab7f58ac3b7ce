"""What the nets that read documents share: features, batches and the Stage."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from rec_tag import encoders, text
from rec_tag.contracts import Batch, Context, Recipe, Scorer, Split, Stage
from rec_tag.encoders.defaults import AUTO
from rec_tag.encoders.language import EncoderChoice
from rec_tag.errors import OptionError
from rec_tag.lazy import keras, tf
from rec_tag.models.base import NetOptions
from rec_tag.models.documents.batches import BatchSource
from rec_tag.models.terms import TermOptions
from rec_tag.options import option
from rec_tag.tasks.documents.corpus import Corpus

MONITORED_TRAINING_ROWS = 1000


@dataclass(frozen=True)
class Sizes:
    """What `build` may know of the data."""

    labels: int
    prior: keras.Initializer  # For the output's bias: the logits of the base rates.
    features: Any  # The featurizer; by default a `rec_tag.text.vocabulary.Vocabulary`.

    def tokens(self) -> keras.KerasTensor:
        """The input: ids [B, T]. 0 pads the end of a row, and T may be as low as 1."""
        return keras.Input((None,), dtype="int32", name="tokens")

    def embedding(self, mask_zero: bool = False) -> keras.layers.Layer:
        """Ids to vectors, all zeros at padding. `mask_zero` also passes a Keras mask on."""
        return self.features.embedding(mask_zero)

    def output(self) -> keras.layers.Layer:
        """A logit per label. It starts near the base rates."""
        return keras.layers.Dense(self.labels, bias_initializer=self.prior, name="logits")


@dataclass(frozen=True, kw_only=True)
class TokenOptions(EncoderChoice, TermOptions):
    """For a DocumentNet that reads tokens."""

    embeddings: str = option(
        "word-pieces",
        "word-pieces (the encoder's table, trained further), encoder (its frozen token vectors), "
        "random, or a GloVe or word2vec text file",
    )
    encoder: str = option(AUTO, "the encoder behind --embeddings; auto picks one by the language")
    embedding_size: int = option(128, "the size of random embeddings", ge=1)
    max_tokens: int = option(128, "how many tokens of a text are read", ge=3)

    @property
    def needs_encoder(self) -> bool:
        return self.embeddings in ("word-pieces", "encoder")

    def featurizer(self, train: Corpus) -> text.Featurizer:
        return self.vocabulary(train)

    def vocabulary(self, train: Corpus) -> text.Vocabulary:
        """Fit the map from texts to token ids, and say what share of the texts it truncates."""
        vocabulary = self._vocabulary(train)
        remedy = "Raise --max-tokens to read more."
        encoders.report_truncation(
            "The net", vocabulary.tokenize, self.max_tokens, train.texts, remedy
        )
        return vocabulary

    def _vocabulary(self, train: Corpus) -> text.Vocabulary:
        texts, keep_single = train.texts, self.keep_single_terms
        if self.embeddings == "word-pieces":
            encoder = encoders.load_encoder(self.encoder)
            return text.vocabulary.word_pieces(encoder, texts, self.max_tokens, keep_single)
        if self.embeddings == "random":
            return text.vocabulary.whole_words(
                texts, self.max_tokens, self.embedding_size, keep_single
            )
        if self.embeddings == "encoder":
            encoder = encoders.load_encoder(self.encoder, self.max_tokens)
            encoder.require_fit(train.texts.tolist(), train.documents.source)
            return text.vocabulary.EncoderVocabulary(encoder)
        if not (path := Path(self.embeddings).expanduser()).is_file():
            raise OptionError(
                f"--embeddings can't be {self.embeddings!r}: there is no such file. "
                "Give a GloVe or word2vec text file, or word-pieces, encoder or random."
            )
        return text.vocabulary.whole_words(texts, self.max_tokens, path, keep_single)


@dataclass(frozen=True, kw_only=True)
class DocumentNet(NetOptions, Recipe[Corpus]):
    """A net on features of the text. In training a batch is (inputs, targets), and any weights.

    `labels`, below, is [B, n] int32: each row's label numbers, ascending, then one or more -1.
    """

    monitored: ClassVar[str]  # The name of what `measure` gives.

    @abstractmethod
    def featurizer(self, train: Corpus) -> text.Featurizer:
        """Fit the map from cleaned texts to the net's inputs. Ragged ones get padded with 0."""

    @abstractmethod
    def build(self, sizes: Sizes) -> keras.Model:
        """The net, from its inputs to logits [B, labels]."""

    @abstractmethod
    def prior(self, train: Corpus) -> np.ndarray:
        """[labels] logits that fit best while the net knows nothing."""

    @abstractmethod
    def targets(self, labels: tf.Tensor, sizes: Sizes) -> Any:
        """What `loss` compares with. Runs in tf.data, a batch at a time."""

    @abstractmethod
    def loss(self, net: keras.Model, inputs: Any, targets: Any) -> tf.Tensor:
        """[B]."""

    @abstractmethod
    def measure(self, net: keras.Model, inputs: Any, labels: tf.Tensor, sizes: Sizes) -> tf.Tensor:
        """[B], higher is better. Its mean on validation data stops the training."""

    @abstractmethod
    def scorer(self, net: keras.Model, features: Any) -> Scorer: ...

    def row_weights(self, train: Corpus) -> Callable[[tf.Tensor], tf.Tensor] | None:
        """A map from `labels` to weights [B] for `loss` and `measure`, if rows differ in weight."""
        return None

    def fit(self, context: Context, split: Split[Corpus]) -> Scorer:
        return self.fit_on(context, split, self.featurizer(split.train))

    def fit_on(self, context: Context, split: Split[Corpus], features: text.Featurizer) -> Scorer:
        """For a `fit` that needs the Context to make its featurizer."""
        return self.scorer(context.train(self.stage(context, split, features)), features)

    def untrained(self, data: Corpus) -> keras.Model:
        return self.build(self.sizes(data, self.featurizer(data)))

    def sizes(self, train: Corpus, features: text.Featurizer) -> Sizes:
        prior = self.prior(train).astype(np.float32)
        return Sizes(len(train.names), keras.initializers.Constant(prior.tolist()), features)

    def stage(self, context: Context, split: Split[Corpus], features: Any) -> Stage:
        sizes, train = self.sizes(split.train, features), BatchSource(split.train, features)
        weigh = self.row_weights(split.train)

        def prepare(batch: Batch) -> tuple[Any, ...]:
            inputs, labels = train.take(batch["rows"])
            return inputs, self.targets(labels, sizes), *([weigh(labels)] if weigh else [])

        def loss(net: keras.Model, batch: tuple[Any, ...]) -> tf.Tensor:
            losses = self.loss(net, *batch[:2])
            return losses * batch[2] if weigh else losses

        def monitor(net: keras.Model) -> Callable[[], tuple[float, float]]:
            sample = split.train.sample(MONITORED_TRAINING_ROWS, context.rng("monitored rows"))
            parts = BatchSource(sample, features), BatchSource(split.valid, features)
            measure = tf.function(
                lambda inputs, labels: self.measure(net, inputs, labels, sizes),
                input_signature=train.specs(),
                autograph=False,
            )
            return lambda: (parts[0].mean(measure, weigh), parts[1].mean(measure, weigh))

        return self.make_stage(
            "net",
            build=lambda: self.build(sizes),
            examples=lambda rng: train.shuffled(rng, self.batch_size),
            epoch_size=len(split.train),
            prepare=prepare,
            loss=loss,
            monitor=monitor,
            metric=self.monitored,
        )
