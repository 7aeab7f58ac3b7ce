"""A trained tagging model."""

from typing import Any

import pandas as pd

from rec_tag.tasks.tagging.task import TaggingTask
from rec_tag.trained.model import Model


class TaggingModel(Model):
    """A trained model that gives a text its tags."""

    task: TaggingTask

    def precision_recall(self, data: Any, **read_options: Any) -> pd.DataFrame:
        """For a tagger: `precision` and `recall` on labelled data, as the `threshold` moves."""
        rows = self.task.read(*self._source(data, read_options), self.service.metadata)
        return self.task.precision_recall(self.service, rows)
