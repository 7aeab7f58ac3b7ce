"""The options with which `tagger` and `classifier` choose, add and fine-tune encoders."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from rec_tag import encoders
from rec_tag.contracts import Context, Split
from rec_tag.encoders import defaults
from rec_tag.encoders.defaults import AUTO, COMPACT
from rec_tag.encoders.language import EncoderChoice
from rec_tag.options import option
from rec_tag.progress import logger
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.cross_validation import MAX_FOLDS, is_small

BEST_TUNED_LAYERS = 4
SHARES = (0.0, 0.25, 0.5)  # Of the fine-tuned net's logits.
MAX_LABELS = 5000  # With more, the net's output layer would cost more than the encoder's layers.
MIN_EPOCHS, MAX_EPOCHS = 2, 8
WANTED_ROWS = 10_000  # Over all the epochs, where three would give fewer.
# The operations that fine-tuning may take for each 10,000 texts: about eight minutes on two cores.
# A budget in seconds would make the result depend on the machine.
TUNING_BUDGET = 5e13


@dataclass(frozen=True, kw_only=True)
class EncoderOptions(EncoderChoice):
    preset: Literal["fast", "default", "best"] = option(
        "default", "fast is one small linear model; best also tries larger encoders and fine-tuning"
    )
    encoder: str = option(
        AUTO, "a hub name or a folder; auto picks one by the language, and none is much quicker"
    )
    extra_encoders: tuple[str, ...] = option((), "more encoders, each kept if it validates")
    encoder_tokens: int | None = option(
        None,
        "the most tokens of a text that the encoder reads, in windows of 64; by default 512, and "
        "fewer if there are many long texts",
        ge=3,
    )
    tune_layers: int | None = option(
        None,
        "also fine-tune so many of an encoder's top layers, and keep that if it validates",
        ge=0,
    )

    @property
    def is_fast(self) -> bool:
        """An encoder that is asked for beside the preset wins."""
        is_asked = self.encoder.casefold() != "none" or self.extra_encoders or self.tune_layers
        return self.preset == "fast" and not is_asked

    def with_encoder(self, name: str) -> Self:
        chosen = super().with_encoder(name)
        if self.preset != "best" or self.extra_encoders:
            return chosen
        extras = {
            self.english_encoder: (defaults.MPNET, defaults.E5_BASE),
            defaults.CHINESE_BERT + defaults.SHALLOW: (defaults.CHINESE_BERT, defaults.LABSE),
        }.get(name, (defaults.MULTILINGUAL_MPNET, defaults.LABSE))
        logger.info(f"Also trying {' and '.join(extras)}.")
        return replace(chosen, extra_encoders=tuple(extra + COMPACT for extra in extras))

    def tuning_options(
        self, candidates: list[encoders.Encoder], split: Split[Corpus]
    ) -> dict[str, Any] | None:
        """For a `FineTunedNet`, on the first of `candidates` that the budget allows, if any.

        The main encoder is tried last. With --tune-layers, the budget only sets the epochs.
        """
        if not (self.tune_layers or (self.tune_layers is None and self.preset == "best")):
            return None
        if not candidates or split.valid is split.train:
            lacking = "no validation rows" if candidates else "no use for an encoder"
            logger.info(f"Nothing is fine-tuned, because the model has {lacking}.")
            return None
        if len(split.train.names) > MAX_LABELS:
            logger.info(f"With more than {MAX_LABELS:,} labels, nothing is fine-tuned.")
            return None
        for encoder in self._then_the_main_encoder(candidates, split.train):
            layers = min(self.tune_layers or BEST_TUNED_LAYERS, len(encoder.transformer.blocks))
            epochs = _affordable_epochs(encoder, layers, split.train)
            if epochs >= MIN_EPOCHS or self.tune_layers:
                logger.info(f"Fine-tuning the top {layers} layers of {encoder.name}.")
                chosen = {"encoder": encoder.name, "max_tokens": encoder.max_tokens}
                return chosen | {"tune_layers": layers, "epochs": max(epochs, MIN_EPOCHS)}
        logger.info("Fine-tuning would take too long on these texts. --tune-layers 4 forces it.")
        return None

    def _then_the_main_encoder(
        self, candidates: list[encoders.Encoder], train: Corpus
    ) -> Iterator[encoders.Encoder]:
        """A larger one may have displaced it, and be too costly to fine-tune."""
        yield from candidates
        tokens, texts = candidates[0].max_tokens, train.texts.tolist()
        if encoder := encoders.optional_encoder(self.encoder, tokens, texts):
            yield encoder


def _affordable_epochs(encoder: encoders.Encoder, layers: int, train: Corpus) -> int:
    rows, fits = len(train), MAX_FOLDS + 1 if is_small(train) else 1
    # A layer has 12 D² weights, and training takes 6 operations for each of them and each token.
    cost = 72 * encoder.transformer.width**2 * layers * encoder.mean_tokens(train.texts) * rows
    wanted = int(np.clip(WANTED_ROWS // rows, MIN_EPOCHS + 1, MAX_EPOCHS))
    return min(int(TUNING_BUDGET * max(1, rows / 10_000) / fits / cost), wanted)


def choose_share(context: Context, loss: Callable[[], Callable[[float], float]]) -> float:
    """The share of the fine-tuned net with the least validation loss. A refit keeps it."""

    def choose() -> dict[str, np.ndarray]:
        share = min(SHARES, key=loss())
        outcome = f"gets {share:.0%} of the say" if share else "gains nothing, so it is left out"
        logger.info(f"On validation data, the fine-tuned encoder {outcome}.")
        return {"share": np.array(share)}

    return float(context.frozen_on_refit("fine-tuned share", choose)["share"])


def needs_tuning_again(has_rows: np.ndarray, train: Corpus) -> bool:
    """In a refit. `has_rows` marks the labels that the first net had rows of.

    Unless the data is small or has new labels, the validation rows aren't worth twice the time.
    """
    return is_small(train) or not np.array_equal(has_rows, train.counts > 0)
