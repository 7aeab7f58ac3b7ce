"""How a click net is trained: first on the histories, then on the impressions."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rec_tag import encoders
from rec_tag.contracts import Batch, Context, Split, Stage
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.lazy import keras, tf
from rec_tag.models.base import NetOptions
from rec_tag.models.click.monitor import auc_monitor
from rec_tag.models.click.sampling import ExampleSampler
from rec_tag.models.click.title_tuning import tuned_on_co_clicks
from rec_tag.options import option
from rec_tag.tasks.click.recipe import ClickRecipe
from rec_tag.tasks.click.scorer import ClickScorer, TitleVectors

MIN_IMPRESSIONS = 1000  # An epoch repeats those of a smaller log, to give it time to learn.
MAX_HISTORY_EXAMPLES = 200_000  # An epoch: a log that would get more has impressions enough.


@dataclass(frozen=True)
class ClickSizes:
    history: int
    dimensions: int

    def inputs(self) -> tuple[keras.KerasTensor, keras.KerasTensor]:
        """The latest clicks [B, H, D], with zeros in front of fewer, and candidates [B, C, D]."""
        return (
            keras.Input((self.history, self.dimensions), name="history"),
            keras.Input((None, self.dimensions), name="candidates"),
        )


class NetScorer(ClickScorer):
    net: keras.Model

    def __init__(self, titles: TitleVectors, history: int, net: keras.Model) -> None:
        super().__init__(titles, history)
        self.net = net

    def score(self, history: tf.Tensor, candidates: tf.Tensor) -> tf.Tensor:
        return self.net([history, candidates], training=False)


@dataclass(frozen=True, kw_only=True)
class ClickNet(NetOptions, ClickRecipe):
    """A net over frozen title vectors.

    On the impressions alone such a net memorises the clicks within a few epochs. The histories
    hold far more clicks, so it starts on those, and they stay in every batch.
    """

    pretrain_epochs: int = option(
        2, "epochs on the histories alone, before the impressions", search=(0, 6), ge=0
    )
    history_examples: int = option(
        4, "examples from the histories for each impression", search=[2, 8], ge=0
    )
    negatives: int = option(
        7, "non-clicks that each click is ranked against", search=[3, 15], ge=1, le=100
    )
    dropout: float = option(
        0.3, "the dropout rate on the title embeddings", search=(0.0, 0.6), ge=0, lt=1
    )
    tune_layers: int = option(0, "first fine-tune so many of the encoder's top layers", ge=0)
    batch_size: int = 128
    averaging: float = 1.5

    @abstractmethod
    def build(self, sizes: ClickSizes) -> keras.Model:
        """A functional model from `sizes.inputs()` to a score for each candidate, [B, C]."""

    def untrained(self, data: ClickLog) -> keras.Model:
        dimensions = encoders.load_encoder(self.encoder, self.max_tokens).dimensions
        return self.build(ClickSizes(self.history, dimensions))

    def fit(self, context: Context, split: Split[ClickLog]) -> ClickScorer:
        encoder = encoders.load_encoder(self.encoder, self.max_tokens)
        if self.tune_layers:
            encoder = tuned_on_co_clicks(context, split.train, encoder, self.tune_layers)
        titles = TitleVectors.of(context, split.train, encoder)
        table = NetScorer(titles, self.history, None).table(context, split.train.items)
        examples = ExampleSampler(split.train, self.history, self.negatives)
        impressions = max(len(examples.impressions), MIN_IMPRESSIONS)
        mixed_in = min(self.history_examples * impressions, MAX_HISTORY_EXAMPLES)

        stage = self._stage("clicks", table, examples, impressions, mixed_in)
        if self.pretrain_epochs and len(examples.users):
            pretraining = self._stage(
                "histories", table, examples, 0, max(mixed_in, MIN_IMPRESSIONS)
            )
            pretrained = context.train(replace(pretraining, epochs=self.pretrain_epochs))
            stage = replace(stage, start=pretrained.get_weights())
        stage = replace(stage, monitor=lambda net: self._monitor(split, table, net))
        return NetScorer(titles, self.history, context.train(stage))

    def _stage(
        self,
        name: str,
        table: np.ndarray,
        examples: ExampleSampler,
        impressions: int,
        histories: int,
    ) -> Stage:
        vectors = tf.constant(np.pad(table, [(1, 0), (0, 0)]))  # PAD + 1 is the row of zeros.

        def with_dropout(rows: tf.Tensor, seed: tf.Tensor, alike_along: int) -> tf.Tensor:
            """[B, group, n] to [B * group, n, D]."""
            found = tf.gather(vectors, rows + 1)
            shape = [1 if axis == alike_along else tf.shape(found)[axis] for axis in range(4)]
            found = tf.nn.experimental.stateless_dropout(found, self.dropout, seed, None, shape)
            return tf.reshape(found, [-1, rows.shape[2], table.shape[1]])

        def loss(net: keras.Model, batch: Batch) -> tf.Tensor:
            # A group's users see a candidate alike. Sharing the clicks' masks only saves time.
            history = with_dropout(batch["history"], batch["seed"][0], alike_along=0)
            shown = with_dropout(batch["candidates"], batch["seed"][0, ::-1], alike_along=1)
            scores = tf.reshape(net([history, shown], training=True), tf.shape(batch["candidates"]))
            return _group_loss(scores, from_histories=batch["skip"] >= 0)

        stage = self.make_stage(
            name,
            build=lambda: self.build(ClickSizes(self.history, table.shape[1])),
            examples=lambda rng: examples.draw(rng, impressions, histories),
            epoch_size=impressions + histories,
            prepare=examples.to_rows(),
            loss=loss,
            metric="auc",
        )
        return replace(stage, batch_size=max(self.batch_size // examples.group, 1))

    def _monitor(
        self, split: Split[ClickLog], table: np.ndarray, net: keras.Model
    ) -> Callable[[], tuple[float, float]]:
        specs = [tf.TensorSpec([None, count, table.shape[1]]) for count in (self.history, None)]
        score = tf.function(lambda *inputs: net(list(inputs), training=False), specs)
        return partial(auc_monitor(split, self.history), table.__getitem__, score)


def _group_loss(scores: tf.Tensor, from_histories: tf.Tensor) -> tf.Tensor:
    """[B] from [B, users, candidates], with the clicks on the diagonal.

    Where a group shares its candidates, each click also has to pick its user. That teaches
    preferences without undoing what the impressions say of an item's overall click rate.
    """
    of_click, of_user = (-tf.linalg.diag_part(tf.nn.log_softmax(scores, axis)) for axis in (2, 1))
    return tf.reduce_mean(tf.where(from_histories, (of_click + of_user) / 2, of_click), axis=1)
