"""A trained model, as `fit` and `load` return it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from rec_tag.contracts import Outcome, Service, Task
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import OptionError
from rec_tag.export import versions
from rec_tag.export.manifest import Manifest
from rec_tag.lazy import keras
from rec_tag.options import configure, flag
from rec_tag.report.explanation import Explanation
from rec_tag.report.history import History
from rec_tag.report.page import Report
from rec_tag.tasks import TASKS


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
        return f"<{self.manifest.model}, validation {self.metric} {self.metrics[self.metric]:.4f}>"

    @property
    def metrics(self) -> dict[str, float]:
        """On validation data, before any refit."""
        return self.manifest.metrics

    @property
    def metric(self) -> str:
        """The name of the main metric, which ranks this model against others."""
        return self.task.metric_for(self.metrics)

    @property
    def headline(self) -> tuple[str, ...]:
        """The names of the metrics that tables and plots show."""
        return self.task.headline_for(self.metrics)

    @property
    def history(self) -> History:
        return History.of(self.manifest.history)

    def plot(self, ax: Any = None) -> Any:
        """Draw the validation metrics beside the baselines', and return matplotlib's axes."""
        return self._validation_table().plot.bar(ax=ax, rot=0, title="On validation data")

    def evaluate(
        self, data: Any = None, report: str | os.PathLike[str] | None = None, **read_options: Any
    ) -> dict[str, float]:
        """The task's metrics on labelled data. `report` is an HTML file to write."""
        return self.assess(data, report, **read_options)[0].metrics()

    def assess(
        self, data: Any = None, report: str | os.PathLike[str] | None = None, **read_options: Any
    ) -> tuple[Outcome, dict[str, Outcome]]:
        """The outcome on labelled data, and those of the no-training baselines by name."""
        name = self.manifest.model
        page = Report(report, f"Evaluating {name}")
        with page.recording_notes():
            rows = self.task.read(*self._source(data, read_options), self.service.metadata)
            outcome, baselines = self.task.assess(self.service, rows)
        if page:
            page.measured(self.task, {name: outcome, **baselines}, "the data that was given")
            page.examine(name, self.task, self.service, rows, self.history)
            page.write(self.task, rows)
        return outcome, baselines

    def predict(
        self, data: Any = None, top_k: int | None = None, **read_options: Any
    ) -> pd.DataFrame:
        """One result per row of `data`, in order. It needs no labels."""
        return pd.concat(self.predict_in_parts(data, top_k, **read_options), ignore_index=True)

    def predict_in_parts(
        self, data: Any = None, top_k: int | None = None, **read_options: Any
    ) -> Iterator[pd.DataFrame]:
        """As `predict`, but a part of a file at a time, so that it needn't fit in memory."""
        require_positive(top_k)
        return self.task.predict_in_parts(self.service, *self._source(data, read_options), top_k)

    def explain(self, given: Any, target: str | None = None, top_k: int = 3) -> Explanation:
        """Which words of a text led to its tags or class, or which clicks to a recommendation.

        `given` is one text, or a reader's item ids or titles, oldest first. `target` is the tag,
        class or item to explain; by default the class, or the best `top_k` tags or items.
        """
        require_positive(top_k)
        return Explanation.of(self.task.explain(self.service, given, target, top_k))

    def save(self, path: str | os.PathLike[str], keep: int | None = None) -> Path:
        """Add the next version to a TF Serving base path, and return that version's folder.

        With `keep`, only so many of the newest versions stay.
        """
        from rec_tag.export.saved_model import write_service
        from rec_tag.export.verification import verify
        from rec_tag.export.warm_up import generated_requests, write_warm_up

        def write(folder: Path) -> None:
            requests = generated_requests(self.service)
            write_service(self.service, folder)
            write_warm_up(requests, folder)
            self.manifest.write(folder)
            verify(self.service, folder, requests)

        base = Path(path).expanduser()
        versions.require_base_path(base, self.task.name, keep)
        self.path = versions.add_version(base, write)
        if keep is not None:
            versions.prune(base, keep)
        return self.path

    def _repr_html_(self) -> str:
        table = self._validation_table().rename_axis(columns="validation")
        return table.to_html(float_format="{:.4f}".format, na_rep="-")

    def _validation_table(self) -> pd.DataFrame:
        results = {self.manifest.model: self.metrics, **self.manifest.baselines}
        return pd.DataFrame(results).loc[list(self.headline)].dropna(axis=1, how="all")

    def _source(self, data: Any, options: dict[str, Any]) -> tuple[Any, ReadOptions]:
        source, read_options = source_and_options(self.task, data, options)
        if source is None:
            raise OptionError("Give the data to score: a path or a DataFrame.")
        main, test = self.task.resolve_splits(source)
        return main if test is None else test, read_options


def read_options_for(task: Task, options: dict[str, Any]) -> ReadOptions:
    read_options = configure(ReadOptions, options, "Reading data")
    for name in options:
        if name not in task.reading_options:
            raise OptionError(f"{flag(name)} doesn't apply to a {task.name} model.")
    return read_options


def source_and_options(task: Task, data: Any, options: dict[str, Any]) -> tuple[Any, ReadOptions]:
    """Click data may also come as `events=` and `items=`, or as a pair of the two."""
    read_options = read_options_for(task, options)
    if "items" in task.reading_options and isinstance(data, tuple) and len(data) == 2:
        return data[0], replace(read_options, items=data[1])
    if read_options.events is not None and data is not None:
        raise OptionError("Give either --data or --events, not both.")
    return (data if read_options.events is None else read_options.events), read_options


def require_positive(top_k: int | None) -> None:
    if top_k is not None and top_k < 1:
        raise OptionError(f"--top-k can't be {top_k}. It should be at least 1.")
