"""Saving a training's model as the next version of a base path, or else aside."""

import shlex
from dataclasses import dataclass, field
from pathlib import Path
from time import time
from typing import Any, NoReturn

from rec_tag.errors import RequirementError, StorageError
from rec_tag.export import versions
from rec_tag.progress import logger
from rec_tag.publishing import checks
from rec_tag.trained.model import Model, read_model

REJECTED = "rejected"  # Servers look only at numbered folders.


@dataclass
class Publisher:
    """Publishes one training. Make it before the data is read."""

    base: Path
    keep: int | None = None
    force: bool = False
    started: float = field(default_factory=time)
    _objections: list[str] = field(default_factory=list)

    def compare_with_live(self, validated: Model, valid: Any) -> None:
        """Run the paired test now, while the rows of `valid` are still new to the model."""
        could_pair = validated.task.split_by_time or validated.manifest.valid_fingerprint
        live = self._live(validated) if could_pair and not self.force else None
        if live and checks.is_successor(validated, live):
            self._objections = list(checks.lost_paired_test(validated, live, valid))

    def publish(self, model: Model) -> None:
        """Save `model` as the next version, or raise RequirementError."""
        with versions.locked(self.base):  # No refresh may come between the live model and this.
            self._succeed_live(model)
            model.save(self.base, self.keep)

    def _succeed_live(self, model: Model) -> None:
        if (live := self._live(model)) is None:
            return
        is_successor = checks.is_successor(model, live)
        model._inherit(live, self.started)
        if self.force:
            return
        if not is_successor:
            logger.info(f"{live.path} learned from other data, so it is no test of this model.")
        elif objections := [
            *checks.missing_data(model, live),
            *checks.collapsed_score(model, live),
            *self._objections,
        ]:
            self._reject(model, live, objections)

    def _live(self, new: Model) -> Model | None:
        """The newest version that loads, as a server has it. A sample's is nothing to real data."""
        for folder in reversed(versions.models(self.base)):
            try:
                live = read_model(folder)
            except StorageError as error:
                logger.warning(str(error))
            else:
                is_alike = live.manifest.generated_sample == new.manifest.generated_sample
                return live if is_alike else None
        return None

    def _reject(self, model: Model, live: Model, objections: list[str]) -> NoReturn:
        aside = self.base / REJECTED
        model.save(aside, keep=1)
        folders = shlex.join([str(live.path), str(aside)])
        raise RequirementError(
            "\n  ".join([f"The new model was refused, and {live.path} stays live.", *objections])
            + f"\nIt is kept in {aside}, and `rec-tag compare {folders} --test FILE` measures "
            "both. Check the data. If the change is intended, train again with --force."
        )
