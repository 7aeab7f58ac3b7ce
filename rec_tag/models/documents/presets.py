"""The options with which `tagger` and `classifier` choose, add and fine-tune encoders."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal, Self

from rec_tag.encoders import defaults
from rec_tag.encoders.defaults import AUTO, COMPACT
from rec_tag.encoders.language import EncoderChoice
from rec_tag.options import option
from rec_tag.progress import logger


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
