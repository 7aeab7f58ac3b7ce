"""The options of `tagger`."""

from dataclasses import dataclass

from rec_tag.models.base import NetOptions
from rec_tag.models.documents.presets import EncoderOptions
from rec_tag.models.terms import TermOptions
from rec_tag.options import option
from rec_tag.tasks.tagging.recipe import TaggingRecipe


@dataclass(frozen=True, kw_only=True)
class TaggerOptions(EncoderOptions, TermOptions, NetOptions, TaggingRecipe):
    reranker_rows: int = option(
        4000, "the most rows that the reranker learns from", search=[8000, 16000], ge=1
    )
    units: int = option(64, "the width of the reranker's layers", search=[32, 128], ge=1)
    refit: bool = True
    epochs: int = 6
    patience: int = 2
    batch_size: int = 128
    learning_rate: float = 0.01
    weight_decay: float = 0.05
