"""How a click net is trained: first on the histories, then on the impressions."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rec_tag.contracts import Batch, Context, Split, Stage
from rec_tag.data.clicks.log import ClickLog
from rec_tag.lazy import keras, tf
from rec_tag.options import option
from rec_tag.tasks.click.examples import Examples
from rec_tag.tasks.click.scorer import ClickScorer, TitleVectors
from rec_tag.tasks.click.scoring import outcome, score_log
from rec_tag.tasks.click.task import ClickRecipe
from rec_tag.tasks.nets import NetOptions

MONITORED_IMPRESSIONS = 500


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
    """A net over frozen title vectors."""

    negatives: int = option(4, "non-clicks that each click is ranked against", ge=1, le=1000)
    pretrain_epochs: int = option(2, "passes over the histories before the impressions", ge=0)

    @abstractmethod
    def build(self, sizes: ClickSizes) -> keras.Model:
        """A functional model from `sizes.inputs()` to a score for each candidate, [B, C]."""

    def untrained(self, data: ClickLog) -> keras.Model:
        from rec_tag.text.encoder import load_encoder

        dimensions = load_encoder(self.encoder, self.max_tokens).dimensions
        return self.build(ClickSizes(self.history, dimensions))

    def fit(self, context: Context, split: Split[ClickLog]) -> ClickScorer:
        titles = TitleVectors.fit(context, split.train, self.encoder, self.max_tokens)
        sizes = ClickSizes(self.history, titles.encoder.dimensions)
        table = NetScorer(titles, self.history, None).table(context, split.train.items)

        stage = replace(
            self._stage("clicks", Examples.of_impressions(split.train), table, sizes),
            monitor=lambda net: monitor(split, table, self.history, net),
        )
        if self.pretrain_epochs and len(histories := Examples.of_histories(split.train)):
            pretraining = self._stage("histories", histories, table, sizes)
            pretrained = context.train(replace(pretraining, epochs=self.pretrain_epochs))
            stage = replace(stage, start=pretrained.get_weights())
        return NetScorer(titles, self.history, context.train(stage))

    def _stage(self, name: str, examples: Examples, table: np.ndarray, sizes: ClickSizes) -> Stage:
        vectors = tf.constant(np.pad(table, [(1, 0), (0, 0)]))  # PAD + 1 is the row of zeros.

        def loss(net: keras.Model, rows: Batch) -> tf.Tensor:
            inputs = [tf.gather(vectors, rows[name] + 1) for name in ("history", "candidates")]
            return -tf.nn.log_softmax(net(inputs, training=True))[:, 0]

        return Stage(
            name=name,
            build=lambda: self.build(sizes),
            optimizer=self.optimizer,
            examples=lambda rng: examples.draw(rng, self.negatives),
            batch_size=self.batch_size,
            prepare=examples.rows(self.history),
            loss=loss,
            epochs=self.epochs,
            metric="auc",
            patience=self.patience,
        )


def monitor(
    split: Split[ClickLog], table: np.ndarray, history: int, net: keras.Model
) -> Callable[[], tuple[float, float]]:
    """AUC on an even sample of the training impressions, and on the validation ones."""
    clicks, candidates = (tf.TensorSpec([None, n, table.shape[1]]) for n in (history, None))
    score = tf.function(lambda h, c: net([h, c], training=False), [clicks, candidates])
    rankable = np.flatnonzero(split.train.rankable())
    train = split.train.take(rankable[:: len(rankable) // MONITORED_IMPRESSIONS + 1])
    valid = split.valid.take(np.flatnonzero(split.valid.rankable()))

    def auc(log: ClickLog) -> float:
        return outcome(log, score_log(log, table, history, score)).metrics()["auc"]

    return lambda: (auc(train), auc(valid))
