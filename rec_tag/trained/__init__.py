"""Trained models: `Model`, and a subclass for each task."""

from rec_tag.trained.classification import ClassificationModel
from rec_tag.trained.click import ClickModel
from rec_tag.trained.model import Model
from rec_tag.trained.tagging import TaggingModel

MODEL_CLASSES = Model._by_task
MODEL_CLASSES.update(click=ClickModel, tagging=TaggingModel, classification=ClassificationModel)
