"""Candidates from several cheap retrievers, reranked by a small net."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from rec_tag import encoders
from rec_tag.contracts import Context, Split, Stage
from rec_tag.encoders.defaults import MINI_LM
from rec_tag.lazy import keras, tf
from rec_tag.models.base import MIN_STEPS, NetOptions
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import Ranking, TaggingRecipe, TagScorer

if TYPE_CHECKING:
    from rec_tag.models.tagging.tagger.candidates import CandidateGenerator
    from rec_tag.models.tagging.tagger.dataset import RerankerDataset

CANDIDATES = 100  # Or --max-tags, if that is more.
MONITORED_ROWS = 1000


@register("tagger", task="tagging")
class Tagger(NetOptions, TaggingRecipe):
    """The best default: neighbours, tag names and linear models propose tags, a net ranks them."""

    encoder: str = option(MINI_LM, "a BERT's hub name or folder, or none, which is much quicker")
    encoder_tokens: int = option(64, "how many tokens of a text the encoder reads", ge=3)
    reranker_rows: int = option(8000, "the most rows that the reranker learns from", ge=1)
    units: int = option(64, "the width of the reranker's layers", ge=1)
    refit: bool = True
    epochs: int = 6
    patience: int = 2
    batch_size: int = 128
    learning_rate: float = 0.01
    weight_decay: float = 0.05

    def fit(self, context: Context, split: Split[Corpus]) -> RerankingScorer:
        from rec_tag.models.tagging.tagger.candidates import CandidateGenerator, GeneratorConfig
        from rec_tag.models.tagging.tagger.dataset import RerankerDataset
        from rec_tag.models.tagging.tagger.retrievers import kernel_ridge
        from rec_tag.models.tagging.tagger.retrievers.base import TrainingIndex

        train, width = split.train, max(CANDIDATES, self.max_tags)
        index = TrainingIndex.of(train.texts, train.labels, train.groups)
        encoder = encoders.optional_encoder(self.encoder, self.encoder_tokens, train.texts.tolist())
        config = GeneratorConfig(encoder, width, kernel_ridge.is_worthwhile(index), len(index))
        generator = CandidateGenerator(context, index, train.names, config, leave_one_out=True)

        rows = context.rng("reranker rows").permutation(len(index))
        rows = rows[: max(self.reranker_rows * CANDIDATES // width, 1)]
        train_set = RerankerDataset.of(
            context, generator, index.texts[rows], index.labels[rows], left_out_rows=rows
        )
        valid = split.valid.sample(MONITORED_ROWS, context.rng("monitored rows"))
        valid_set = RerankerDataset.of(context, generator, valid.texts, valid.labels)
        return RerankingScorer(generator, context.train(self.stage(train_set, valid_set)))

    def refit_from(
        self, context: Context, split: Split[Corpus], first: RerankingScorer
    ) -> RerankingScorer:
        """The reranker stays: it knows no tag and no word, only how far to trust each retriever."""
        from rec_tag.models.tagging.tagger.candidates import CandidateGenerator
        from rec_tag.models.tagging.tagger.retrievers.base import TrainingIndex

        train = split.train
        index = TrainingIndex.of(train.texts, train.labels, train.groups)
        generator = CandidateGenerator(
            context, index, train.names, first.generator.config, leave_one_out=False
        )
        return RerankingScorer(generator, first.net)

    def stage(self, train_set: RerankerDataset, valid_set: RerankerDataset) -> Stage:
        from rec_tag.models.tagging.tagger.reranker import reranker

        def examples(rng: np.random.Generator) -> dict[str, np.ndarray]:
            passes = -(-MIN_STEPS * min(self.batch_size, len(train_set)) // len(train_set))
            return {
                "rows": np.concatenate([rng.permutation(len(train_set)) for _ in range(passes)])
            }

        def monitor(net: keras.Model) -> Callable[[], tuple[float, float]]:
            losses = tf.function(lambda batch: _log_loss(net, batch), reduce_retracing=True)

            def likelihood(part: RerankerDataset) -> float:
                rows = np.arange(min(len(part), MONITORED_ROWS))
                batches = np.array_split(rows, -(-len(rows) // 256))
                return -np.concatenate([losses(part.take(some)) for some in batches]).mean()

            return lambda: (likelihood(train_set), likelihood(valid_set))

        return self.make_stage(
            "reranker",
            build=lambda: reranker(*train_set.moments(), self.units),
            examples=examples,
            epoch_size=len(train_set),
            prepare=lambda batch: train_set.take(batch["rows"]),
            loss=_log_loss,
            monitor=monitor,
            metric="log-likelihood",
        )


def _log_loss(net: keras.Model, batch: Any) -> tf.Tensor:
    """Every candidate counts, and none is weighed, so the scores come out as probabilities."""
    inputs, targets = batch
    losses = tf.nn.sigmoid_cross_entropy_with_logits(targets, net(inputs))
    return tf.reduce_sum(losses * tf.sign(inputs["fused_scores"]), axis=1)


class RerankingScorer(TagScorer):
    net: keras.Model

    def __init__(self, generator: CandidateGenerator, net: keras.Model) -> None:
        self.generator, self.net = generator, net

    def rank(self, texts: tf.Tensor, k: int) -> Ranking:
        tags, fused_scores, features = self.generator(texts)
        logits = self.net({"features": features, "fused_scores": fused_scores})
        best, places = tf.math.top_k(tf.where(tags >= 0, logits, -np.inf), k)
        return Ranking(tf.gather(tags, places, batch_dims=1), tf.sigmoid(best))
