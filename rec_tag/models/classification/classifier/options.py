"""The options of `classifier`."""

from dataclasses import dataclass

from rec_tag.models.documents.presets import EncoderOptions
from rec_tag.models.terms import TermOptions
from rec_tag.options import option
from rec_tag.tasks.classification.recipe import ClassificationRecipe


@dataclass(frozen=True, kw_only=True)
class ClassifierOptions(EncoderOptions, TermOptions, ClassificationRecipe):
    keep_boilerplate: bool = option(
        False,
        "also read passages that recur whatever the class, such as greetings and signatures",
        search=[True],
    )
    keep_unfamiliar: bool = option(
        False, "also read the sentences of a new text that are unlike all the training texts"
    )
    cascade: bool = option(True, "skip the encoder for a text whose words leave no doubt")
    folds: int = option(5, "the most folds that decide how much each member counts", ge=2)
    refit: bool = True
