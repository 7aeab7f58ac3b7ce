"""Learn clicks, tags and classes from text. TensorFlow is imported on first use."""

from rec_tag import testing
from rec_tag.api import build, fit, load
from rec_tag.comparison import compare
from rec_tag.contracts import Recipe
from rec_tag.errors import RecTagError
from rec_tag.model import Model
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.classification.net import ClassificationNet
from rec_tag.tasks.click.nets import ClickNet
from rec_tag.tasks.tagging.net import TaggingNet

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
