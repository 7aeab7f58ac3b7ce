"""Learn clicks, tags and classes from text. TensorFlow is imported on first use."""

from rec_tag.api import build, fit, load
from rec_tag.contracts import Recipe
from rec_tag.errors import RecTagError
from rec_tag.model import Model
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.click.nets import ClickNet

__all__ = [
    "ClickNet",
    "Model",
    "RecTagError",
    "Recipe",
    "build",
    "fit",
    "load",
    "option",
    "register",
]
