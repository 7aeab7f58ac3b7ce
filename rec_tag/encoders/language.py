"""Picking an encoder for the language of the training texts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from rec_tag.encoders.defaults import AUTO, COMPACT, MULTILINGUAL, TINY_BERT
from rec_tag.options import option
from rec_tag.progress import logger

_SAMPLE_SIZE, _CHARACTERS = 1000, 300
# How much likelier than English a language must be. A name or a code could be in any.
_MIN_ODDS = 10
_AS_ENGLISH = ("en", "pcm", "zxx")  # Nigerian Pidgin, and no language at all.
# Of English titles and posts, up to 2% pass for another language.
_MIN_SHARE, _MIN_TEXTS = 0.1, 2
_AS_CHINESE = ("zh", "wuu", "yue")  # Many a Mandarin headline passes for Wu.
_MIN_CHINESE_SHARE = 0.9


@dataclass(frozen=True, kw_only=True)
class EncoderChoice:
    """For a Recipe that has an encoder, on data that has `texts`."""

    english_encoder: ClassVar[str] = TINY_BERT

    encoder: str = option(AUTO, "the encoder's hub name or folder; auto picks one by the language")

    def adapted(self, data: Any) -> Self:
        if self.encoder != AUTO or not self.needs_encoder:
            return self
        chinese = self.chinese_encoder(data)
        return self.with_encoder(choose_encoder(self.english_encoder, data.texts, chinese))

    @property
    def needs_encoder(self) -> bool:
        """False if the other options leave the encoder unused."""
        return True

    def with_encoder(self, name: str) -> Self:
        """This recipe with the encoder that `auto` picked. A preset may vary that."""
        return replace(self, encoder=name)

    def chinese_encoder(self, data: Any) -> str | None:
        """One that suits this model better than the multilingual encoder, on Chinese `data`."""
        return None


def choose_encoder(
    english: str, texts: Sequence[str] | np.ndarray, chinese: str | None = None
) -> str:
    """`english` or `chinese` if it suits `texts`, or else the multilingual encoder.

    The choice is logged.
    """
    # Not every nth row: a bilingual file may alternate.
    rows = np.random.default_rng(0).choice(len(texts), min(len(texts), _SAMPLE_SIZE), False)
    sample = [texts[row][:_CHARACTERS] for row in rows if texts[row]]
    others = Counter(filter(None, map(_other_language, sample)))
    if others.total() < max(_MIN_SHARE * len(sample), _MIN_TEXTS):
        logger.info(f"The texts are in English, so the encoder is {english.removesuffix(COMPACT)}.")
        return english
    if chinese and sum(others[code] for code in _AS_CHINESE) >= _MIN_CHINESE_SHARE * len(sample):
        logger.info(f"The texts are in Chinese, so the encoder is {chinese}.")
        return chinese
    logger.info(
        f"{others.total() / len(sample):.0%} of the texts are not in English (the commonest "
        f"language is {others.most_common(1)[0][0]!r}), so the encoder is {MULTILINGUAL}."
    )
    return MULTILINGUAL + COMPACT


def _other_language(text: str) -> str | None:
    ranked = _identifier().rank(text)
    language, probability = ranked[0]
    is_clear = probability > _MIN_ODDS * dict(ranked)["en"]
    return language if is_clear and language not in _AS_ENGLISH else None


@cache
def _identifier() -> Any:
    from py3langid import langid

    return langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
