"""A trained tagging model."""

from typing import Any, Unpack

import pandas as pd

from rec_tag.keywords import ReadKeywords, lists_read_options
from rec_tag.tasks.tagging.task import TaggingTask, TagService
from rec_tag.trained.text import TextModel


class TaggingModel(TextModel):
    """A trained model that gives a text its tags.

    `predict` returns the columns `id`, `tags` and `scores`. The two lists hold the tags that the
    model keeps, which may be none, or with `top_k` the best so many.

    Example:
        >>> model = rec_tag.load("saved_models/tagger")
        >>> model.predict(["Why is my bread so dense?"])
    """

    task: TaggingTask
    service: TagService

    @lists_read_options
    def precision_recall(self, data: Any, **read_options: Unpack[ReadKeywords]) -> pd.DataFrame:
        """Measure precision and recall on labelled data, at every threshold.

        Args:
            data: Anything that `evaluate` takes.
            **read_options: How to read `data`; see below. They default to those of training.

        Returns:
            The columns `threshold`, from the highest down, `precision` and `recall`. They are the
            `set_precision` and `set_recall` that the model would have with that `--threshold`.

        Raises:
            DataError: The data can't be read, or has no tags.
            OptionError: An option is unknown, or doesn't apply to this task.

        Example:
            >>> model.precision_recall("test.csv").plot(x="recall", y="precision")
        """
        return self.task.precision_recall(self.service, self._read(data, read_options))
