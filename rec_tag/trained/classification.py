"""A trained classification model."""

from typing import Any, Unpack

import numpy as np
import pandas as pd

from rec_tag.keywords import ReadKeywords, lists_read_options
from rec_tag.tasks.classification.task import ClassificationTask, ClassService
from rec_tag.trained.text import TextModel, as_rows, with_index_of


class ClassificationModel(TextModel):
    """A trained model that gives a text its class.

    `predict` returns the columns `id`, `label` and `score`, and with `top_k` also the lists
    `labels` and `scores`. `label` is None for a blank text, and where `score` is below the
    model's threshold.

    Example:
        >>> model = rec_tag.load("saved_models/classifier")
        >>> model.predict(["My card has not arrived."], top_k=3)
    """

    task: ClassificationTask
    service: ClassService

    @lists_read_options
    def predict_proba(self, data: Any, **read_options: Unpack[ReadKeywords]) -> pd.DataFrame:
        """Give the probability of every class.

        Args:
            data: Anything that `predict` takes.
            **read_options: How to read `data`; see below. They default to those of training.

        Returns:
            A row for each row of `data`, with its index if it has one, and a column for each
            class. A row sums to 1, also where `predict` gives no class.

        Raises:
            DataError: The data can't be read.
            OptionError: An option is unknown, or doesn't apply to this task.

        Example:
            >>> model.predict_proba(["My card has not arrived."]).idxmax(axis=1)
        """
        parts = self.task.read_in_parts(self.service, *self._source(as_rows(data), read_options))
        probabilities = np.concatenate([self.task.probabilities(self.service, p) for p in parts])
        table = pd.DataFrame(probabilities, columns=self.service.metadata["classes"], dtype=float)
        return with_index_of(data, table)

    @lists_read_options
    def metrics_by_class(self, data: Any, **read_options: Unpack[ReadKeywords]) -> pd.DataFrame:
        """Measure each class on labelled data.

        Args:
            data: Anything that `evaluate` takes.
            **read_options: How to read `data`; see below. They default to those of training.

        Returns:
            A row for each class that is true or predicted somewhere, weakest first, with the
            columns `precision`, `recall`, `f1` and `rows`.

        Raises:
            DataError: The data can't be read, or has no labels.
            OptionError: An option is unknown, or doesn't apply to this task.

        Example:
            >>> model.metrics_by_class("test.csv").head()
        """
        return self.task.assess(self.service, self._read(data, read_options))[0].by_class()
