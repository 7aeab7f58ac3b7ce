"""Learn clicks, tags and classes from text. TensorFlow is imported on first use."""

from rec_tag import testing
from rec_tag.api import build, fit, load
from rec_tag.comparison import compare
from rec_tag.contracts import Recipe
from rec_tag.errors import RecTagError
from rec_tag.models.classification.base import ClassificationNet
from rec_tag.models.click.base import ClickNet
from rec_tag.models.tagging.base import TaggingNet
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.trained.model import Model

__all__ = [
    "ClassificationNet",
    "ClickNet",
    "Model",
    "RecTagError",
    "Recipe",
    "TaggingNet",
    "build",
    "compare",
    "fit",
    "load",
    "option",
    "register",
    "testing",
]
