"""The one-file HTML report."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from rec_tag import progress
from rec_tag.contracts import Outcome, Service, Task
from rec_tag.errors import OptionError
from rec_tag.files import replacing, require_writable
from rec_tag.metrics import intervals
from rec_tag.report.comparison import Comparison
from rec_tag.report.findings import classification, click, tagging
from rec_tag.report.history import History
from rec_tag.report.html import render
from rec_tag.report.section import Section, drawn, excerpt

_FINDINGS: dict[str, Callable[..., list[Section]]] = {
    "click": click.findings,
    "tagging": tagging.findings,
    "classification": classification.findings,
}


class Report:
    """Gathers its parts as a command runs. With no path it is false, and writes nothing."""

    def __init__(self, path: str | os.PathLike[str] | None, title: str) -> None:
        self.path = None if path is None else Path(path).expanduser()
        self.title = title
        self.log: list[logging.LogRecord] = []
        self.metrics: list[Section] = []
        self.models: dict[str, list[Section]] = {}
        if self.path is not None:
            if self.path.suffix.lower() not in (".html", ".htm") or self.path.is_dir():
                raise OptionError(f"--report {self.path} should be a file that ends in .html.")
            require_writable(self.path.parent)

    def __bool__(self) -> bool:
        return self.path is not None

    @contextmanager
    def recording_notes(self) -> Iterator[None]:
        """The notes and warnings of this block go into the report, if it is written after them."""
        with progress.recorded(self.log) if self else nullcontext():
            yield

    def measured(
        self, task: Task, outcomes: Mapping[str, Outcome], rows: str, metric: str | None = None
    ) -> None:
        """`outcomes` are the model's and then its baselines', on what `rows` describes.

        `metric` is the model's main metric, by which they are ranked.
        """
        runs = {name: [outcome] for name, outcome in outcomes.items()}
        metric = metric or task.metric_for(next(iter(outcomes.values())).metrics())
        table = intervals.by_bootstrap(runs, metric, np.random.default_rng(0))
        self.compared(Comparison.of(table, task, metric), rows)

    def compared(self, comparison: Comparison, rows: str) -> None:
        """Make `comparison` the report's table of metrics."""
        note = " ".join([f"On {rows}.", *comparison.notes()])
        image = drawn(comparison.plot) if "p_value" in comparison else None
        self.metrics = [Section("Metrics", note, comparison.summary(), image)]

    def examine(self, name: str, task: Task, service: Service, data: Any, history: History) -> None:
        """Add a model's learning curves, and its task's findings on held-out `data`."""
        curves = []
        if history["valid"].notna().any():
            note = "Where the training curve climbs alone, the net is overfitting."
            curves = [Section("Learning curves", note, image=drawn(history.plot))]
        with progress.hidden():  # What there is to say of the data has been said.
            self.models[name] = [*curves, *_FINDINGS[task.name](task, service, data)]

    def write(self, task: Task, data: Any) -> None:
        if self.path is None:
            return
        first_rows = task.preview(data, 5).map(lambda cell: excerpt(str(cell)))
        warnings = [each.getMessage() for each in self.log if each.levelno >= logging.WARNING]
        log = "\n".join(each.getMessage() for each in self.log)
        page = render(
            "report.html",
            title=self.title,
            warnings=list(dict.fromkeys(warnings)),
            sections=[Section("The data as read", table=first_rows, log=log), *self.metrics],
            models=self.models,
        )
        with replacing(self.path) as draft:
            draft.write_text(page, "utf-8", errors="replace")
        progress.logger.info(f"Wrote the report to {self.path}.")
