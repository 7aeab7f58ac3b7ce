"""A trained classification model."""

from rec_tag.tasks.classification.task import ClassificationTask
from rec_tag.trained.model import Model


class ClassificationModel(Model):
    """A trained model that gives a text its class."""

    task: ClassificationTask
