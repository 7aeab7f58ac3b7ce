"""A trained model, as `fit` and `load` return it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from rec_tag.contracts import Outcome, Service, Task
from rec_tag.data.reading import Reading
from rec_tag.errors import OptionError
from rec_tag.export import versions
from rec_tag.export.manifest import Manifest
from rec_tag.lazy import keras
from rec_tag.options import configure, flag
from rec_tag.report.history import History
from rec_tag.tasks import TASKS
from rec_tag.tasks.click import catalogue


class Model:
    """All its results come from the signatures that `save` exports."""

    def __init__(
        self, manifest: Manifest, service: Service, keras_model: keras.Model | None = None
    ) -> None:
        self.manifest = manifest
        self.service = service
        self.keras_model = keras_model  # Where there is one net, and it was trained here.
        self.task = TASKS[manifest.task]
        self.path: Path | None = None  # The version it was last saved as, or loaded from.

    def __repr__(self) -> str:
        metric = self.task.metric
        return f"<{self.manifest.model}, validation {metric} {self.metrics[metric]:.4f}>"

    @property
    def metrics(self) -> dict[str, float]:
        """On validation data, before any refit."""
        return self.manifest.metrics

    @property
    def history(self) -> History:
        return History.of(self.manifest.history)

    def evaluate(self, data: Any = None, **reading: Any) -> dict[str, float]:
        """The task's metrics on labelled data."""
        return self.assess(data, **reading)[0].metrics()

    def assess(self, data: Any = None, **reading: Any) -> tuple[Outcome, dict[str, Outcome]]:
        """The outcome on labelled data, and those of the no-training baselines by name."""
        return self.task.assess(self.service, self._read(data, reading))

    def predict(self, data: Any = None, top_k: int | None = None, **reading: Any) -> pd.DataFrame:
        """One result per row of `data`, in order. It needs no labels."""
        _require_positive(top_k)
        return self.task.predict(self.service, self._read(data, reading), top_k)

    def recommend(self, history: Sequence[str], top_k: int = 10) -> pd.DataFrame:
        """The best live items that aren't in `history`, a reader's item ids, oldest first."""
        self._require_clicks("recommend")
        _require_positive(top_k)
        return catalogue.recommend(self.service, history, top_k)

    def refresh(self, items: Any, **reading: Any) -> None:
        """Make `items` the catalogue to recommend from, without retraining."""
        self._require_clicks("refresh")
        catalogue.refresh(self.service, reading_for(self.task, {**reading, "items": items}))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Add the next version to a TF Serving base path, and return that version's folder."""
        from rec_tag.export.saved_model import write_service

        def write(folder: Path) -> None:
            write_service(self.service, folder)
            self.manifest.write(folder)

        base = Path(path).expanduser()
        versions.require_base_path(base, self.task.name)
        self.path = versions.add_version(base, write)
        return self.path

    def _read(self, data: Any, options: dict[str, Any]) -> Any:
        source, reading = source_and_reading(self.task, data, options)
        if source is None:
            raise OptionError("Give the data to score: a path or a DataFrame.")
        main, test = self.task.companions(source)
        return self.task.read(main if test is None else test, reading, self.service.facts)

    def _require_clicks(self, method: str) -> None:
        if self.task.name != "click":
            raise OptionError(
                f"{method} needs a click model, and this is a {self.task.name} model."
            )


def reading_for(task: Task, options: dict[str, Any]) -> Reading:
    reading = configure(Reading, options, "Reading data")
    for name in options:
        if name not in task.reading_options:
            raise OptionError(f"{flag(name)} doesn't apply to a {task.name} model.")
    return reading


def source_and_reading(task: Task, data: Any, options: dict[str, Any]) -> tuple[Any, Reading]:
    """Click data may also come as `events=` and `items=`, or as a pair of the two."""
    reading = reading_for(task, options)
    if task.name == "click" and isinstance(data, tuple) and len(data) == 2:
        return data[0], replace(reading, items=data[1])
    if reading.events is not None and data is not None:
        raise OptionError("Give either --data or --events, not both.")
    return (data if reading.events is None else reading.events), reading


def _require_positive(top_k: int | None) -> None:
    if top_k is not None and top_k < 1:
        raise OptionError(f"--top-k can't be {top_k}. It should be at least 1.")
