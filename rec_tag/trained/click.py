"""A trained click model."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rec_tag.tasks.click import catalogue
from rec_tag.tasks.click.task import ClickTask
from rec_tag.trained.model import Model, read_options_for, require_positive


class ClickModel(Model):
    """A trained model that ranks items for a user."""

    task: ClickTask

    def recommend(self, history: Sequence[str], top_k: int = 10) -> pd.DataFrame:
        """The best live items that aren't in `history`, a reader's item ids, oldest first."""
        require_positive(top_k)
        return catalogue.recommend(self.service, history, top_k)

    def refresh(self, items: Any, **read_options: Any) -> None:
        """Make `items` the catalogue to recommend from, without retraining."""
        catalogue.refresh(
            self.service, read_options_for(self.task, {**read_options, "items": items})
        )
