"""Learn clicks, tags and classes from text. TensorFlow is imported on first use.

Start with `fit`, which returns a trained `Model`; `load` opens a saved one, and `compare` measures
several. `rec_tag.models` has a class for each built-in model, which lists its options.

Example:
    >>> import rec_tag
    >>> model = rec_tag.fit("classifier", "reviews.csv", out="saved_models/reviews")
    >>> model.predict(["Arrived broken."])
"""

import importlib.metadata
from types import ModuleType

from rec_tag import models, testing
from rec_tag.api import build, fit, load
from rec_tag.comparison import compare
from rec_tag.contracts import Context, Recipe, Split, Stage
from rec_tag.data.clicks.click_log import ClickLog
from rec_tag.errors import (
    DataError,
    DownloadError,
    OptionError,
    RecTagError,
    RequirementError,
    StorageError,
    TrainingError,
)
from rec_tag.labelling.audit import audit
from rec_tag.models.classification.base import ClassificationNet
from rec_tag.models.click.base import ClickNet
from rec_tag.models.tagging.base import TaggingNet
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.classification.recipe import ClassificationRecipe, ClassScorer
from rec_tag.tasks.click.recipe import ClickRecipe
from rec_tag.tasks.click.scorer import ClickScorer, TitleVectors
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.tagging.recipe import Ranking, TaggingRecipe, TagScorer
from rec_tag.trained import ClassificationModel, ClickModel, Model, TaggingModel
from rec_tag.tuning import tune

__version__ = importlib.metadata.version("rec_tag")

__all__ = [  # noqa: RUF022  Grouped by use.
    # Training and using models.
    "fit",
    "load",
    "build",
    "compare",
    "tune",
    "audit",
    "models",
    "Model",
    "ClickModel",
    "TaggingModel",
    "ClassificationModel",
    # Writing a net.
    "register",
    "option",
    "testing",
    "ClickNet",
    "TaggingNet",
    "ClassificationNet",
    # Writing a model that is not one net.
    "Recipe",
    "Context",
    "Split",
    "Stage",
    "ClickRecipe",
    "ClickScorer",
    "ClickLog",
    "TitleVectors",
    "TaggingRecipe",
    "TagScorer",
    "Ranking",
    "ClassificationRecipe",
    "ClassScorer",
    "Corpus",
    # Errors.
    "RecTagError",
    "DataError",
    "DownloadError",
    "OptionError",
    "RequirementError",
    "StorageError",
    "TrainingError",
]


def __getattr__(name: str) -> ModuleType:
    """These two modules import scikit-learn and PySpark, so they wait until they are used."""
    if name in ("estimators", "spark"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
