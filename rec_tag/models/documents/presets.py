"""The options with which `tagger` and `classifier` choose, add and fine-tune encoders."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from rec_tag import encoders
from rec_tag.contracts import Context, Split
from rec_tag.encoders.defaults import AUTO, E5_BASE, INT8, LABSE, MPNET
from rec_tag.encoders.language import choose_encoder
from rec_tag.options import option
from rec_tag.progress import logger
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.cross_validation import is_small

BEST_TUNED_LAYERS = 4
SHARES = (0.0, 0.25, 0.5)  # Of the fine-tuned net's logits.
MIN_EPOCHS, MAX_EPOCHS, WANTED_STEPS = 2, 8, 400
# The operations that fine-tuning may take for each 10,000 texts: about six minutes on two cores.
# A budget in seconds would make the result depend on the machine.
TUNING_BUDGET = 6e13


@dataclass(frozen=True, kw_only=True)
class EncoderOptions:
    english_encoder: ClassVar[str]

    preset: Literal["default", "best"] = option(
        "default", "best also tries larger encoders and fine-tuning, and keeps what validates"
    )
    encoder: str = option(
        AUTO, "a hub name or a folder; auto picks one by the language, and none is much quicker"
    )
    extra_encoders: tuple[str, ...] = option((), "more encoders, each kept if it validates")
    encoder_tokens: int = option(
        512, "the most tokens of a text that the encoder reads, in windows of 64", ge=3
    )
    tune_layers: int | None = option(
        None,
        "also fine-tune so many of an encoder's top layers, and keep that if it validates",
        ge=0,
    )

    def adapted(self, data: Corpus) -> Self:
        if self.encoder != AUTO:
            return self
        encoder, extras = choose_encoder(self.english_encoder, data.texts), self.extra_encoders
        if self.preset == "best" and not extras:
            extras = (MPNET, E5_BASE) if encoder == self.english_encoder else (LABSE + INT8,)
            logger.info(f"Also trying {' and '.join(extras)}.")
        return replace(self, encoder=encoder, extra_encoders=extras)

    def tuning_options(
        self, candidates: list[encoders.Encoder], split: Split[Corpus]
    ) -> dict[str, Any] | None:
        """For a `FineTunedNet`, on the first of `candidates` that the budget allows, if any.

        With --tune-layers, the budget only sets the number of epochs.
        """
        layers = self.tune_layers
        layers = BEST_TUNED_LAYERS * (self.preset == "best") if layers is None else layers
        if not (layers and candidates) or split.valid is split.train:
            return None
        rows = len(split.train)
        wanted = int(np.clip(WANTED_STEPS * 32 // rows, MIN_EPOCHS + 1, MAX_EPOCHS))
        for encoder in candidates:
            count = self.tune_layers or min(layers, len(encoder.transformer.blocks))
            # A layer has 12 D² weights, and training takes 6 operations for each and each token.
            cost = (
                72 * encoder.transformer.width**2 * count * encoder.mean_tokens(split.train.texts)
            )
            epochs = min(int(TUNING_BUDGET * max(1 / rows, 1 / 10_000) / cost), wanted)
            if epochs >= MIN_EPOCHS or self.tune_layers:
                logger.info(f"Fine-tuning the top {count} layers of {encoder.name}.")
                chosen = {"encoder": encoder.name, "max_tokens": encoder.max_tokens}
                return chosen | {"tune_layers": count, "epochs": max(epochs, MIN_EPOCHS)}
        logger.info("Fine-tuning would take too long on these texts. --tune-layers 4 forces it.")
        return None


def choose_share(context: Context, loss: Callable[[], Callable[[float], float]]) -> float:
    """The share of the fine-tuned net with the least validation loss. A refit keeps it."""

    def choose() -> dict[str, np.ndarray]:
        share = min(SHARES, key=loss())
        outcome = f"gets {share:.0%} of the say" if share else "gains nothing, so it is left out"
        logger.info(f"On validation data, the fine-tuned encoder {outcome}.")
        return {"share": np.array(share)}

    return float(context.frozen_on_refit("fine-tuned share", choose)["share"])


def needs_tuning_again(first_names: tuple[str, ...], train: Corpus) -> bool:
    """In a refit. Unless the data is small, the validation rows aren't worth twice the time."""
    return is_small(train) or first_names != train.names
