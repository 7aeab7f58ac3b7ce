"""A trained model, as `fit` and `load` return it."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Unpack

import pandas as pd

from rec_tag import export
from rec_tag.contracts import Outcome, Service
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError, WrongTaskError
from rec_tag.export import archive, versions
from rec_tag.export.manifest import Manifest
from rec_tag.keywords import AnyPath, ReadKeywords, lists_read_options, source_and_options
from rec_tag.lazy import keras
from rec_tag.report.explanation import Explanation
from rec_tag.report.history import History
from rec_tag.report.page import Report
from rec_tag.tasks import TASKS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Model:
    """A trained model. `rec_tag.fit` and `rec_tag.load` return the subclass for its task.

    Every result comes from the signatures that `save` exports, so a model answers alike before
    saving, after loading and in TF Serving. It pickles as the bytes of its SavedModel.

    Attributes:
        manifest: How the model was trained: its name, options, seed and metrics.
        service: The exported signatures, and the metadata that goes with them.
        task: The object that reads and measures data for this kind of model.
        path: The version that the model was last saved as or loaded from, or None.

    Example:
        >>> model = rec_tag.fit("classifier", "reviews.csv")
        >>> model.predict(["Arrived broken."])
        >>> model.save("saved_models/reviews")
    """

    _by_task: ClassVar[dict[str, type[Model]]] = {}  # Filled by `rec_tag.trained`.

    def __init__(
        self, manifest: Manifest, service: Service, keras_model: keras.Model | None = None
    ) -> None:
        self.manifest = manifest
        self.service = service
        self.task = TASKS[manifest.task]
        self.path: Path | None = None
        self._trained_net = keras_model
        # A refreshed model may only follow the version that it last was in a base path.
        self._refreshed = False
        self._versions: dict[Path, Path] = {}

    def __repr__(self) -> str:
        if not self.metrics:
            return f"<{self.manifest.model}, not validated>"
        return f"<{self.manifest.model}, validation {self.metric} {self.metrics[self.metric]:.4f}>"

    def __getattr__(self, name: str) -> Any:
        """Say which task a missing method belongs to."""
        tasks = [task for task, kind in self._by_task.items() if hasattr(kind, name)]
        if not tasks or hasattr(type(self), name):
            return object.__getattribute__(self, name)
        raise WrongTaskError(
            f"{name} is for {' and '.join(tasks)} models, and {self.manifest.model} is a "
            f"{self.task.name} model."
        )

    def __reduce__(self) -> tuple[Callable[[bytes], Model], tuple[bytes], dict[str, Any]]:
        with tempfile.TemporaryDirectory() as folder, self.service.lock:
            self._write(Path(folder))
            origin = {"_refreshed": self._refreshed, "_versions": self._known_versions()}
            return unpack_model, (archive.pack(Path(folder)),), origin

    @property
    def metrics(self) -> dict[str, float]:
        """The metrics on validation data, measured before any refit.

        They are empty if no row could be spared, as with one example of each class.
        """
        return self.manifest.metrics

    @property
    def metric(self) -> str:
        """The name of the main metric, which ranks this model against others."""
        return self.task.metric_for(self.metrics, self.manifest.options)

    @property
    def headline(self) -> tuple[str, ...]:
        """The names of the metrics that tables and plots show."""
        return self.task.headline_for(self.metrics)

    @property
    def history(self) -> History:
        """The learning curves: a DataFrame with a row for each epoch, and a `plot` method."""
        return History.of(self.manifest.history)

    @cached_property
    def keras_model(self) -> keras.Model | None:
        """The trained Keras net, or None if the model has none or was saved in format 1.

        After `load` it is rebuilt on first use, in Keras's safe mode, with a copy of the weights.
        `keras_inputs` makes its inputs.

        Raises:
            StorageError: The net holds a Lambda layer, or a class that Keras doesn't know.
        """
        if self.service.net is None:
            return self._trained_net
        return export.keras_net.rebuild(self.service.net)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the validation metrics beside the baselines'.

        Args:
            ax: The matplotlib axes to draw on. By default they are new.

        Returns:
            The axes.

        Raises:
            DataError: The model had too few rows to be validated.

        Example:
            >>> model.plot().figure.savefig("validation.png")
        """
        if not self.metrics:
            raise DataError("There is nothing to plot: the data had too few rows to validate on.")
        return self._validation_table().plot.bar(ax=ax, rot=0, title="On validation data")

    @lists_read_options
    def evaluate(
        self, data: Any = None, report: AnyPath | None = None, **read_options: Unpack[ReadKeywords]
    ) -> dict[str, float]:
        """Measure the model on labelled data.

        Args:
            data: A path, a URL, or a pandas, Polars or Arrow table.
            report: An HTML file to write, with intervals, plots and the worst mistakes.
            **read_options: How to read `data`; see below. They default to those of training.

        Returns:
            The task's metrics by name.

        Raises:
            DataError: The data can't be read, or has no labels.
            OptionError: An option is unknown, or doesn't apply to this task.

        Example:
            >>> model.evaluate("test.csv")["accuracy"]
        """
        return self.assess(data, report, **read_options)[0].metrics()

    def assess(
        self, data: Any = None, report: AnyPath | None = None, **read_options: Unpack[ReadKeywords]
    ) -> tuple[Outcome, dict[str, Outcome]]:
        """Measure the model and the task's baselines, and keep the results row by row.

        The arguments and errors are those of `evaluate`.

        Returns:
            The model's outcome, and the baselines' outcomes by name. Each has `metrics()`.

        Example:
            >>> outcome, baselines = model.assess("test.csv")
            >>> {name: each.metrics() for name, each in baselines.items()}
        """
        name = self.manifest.model
        page = Report(report, f"Evaluating {name}")
        with page.recording_notes():
            rows = self.task.read(*self._source(data, read_options), self.service.metadata)
            outcome, baselines = self.task.assess(self.service, rows)
        if page:
            metric = self.task.metric_for(outcome.metrics(), self.manifest.options)
            outcomes = {name: outcome, **baselines}
            page.measured(self.task, outcomes, "the data that was given", metric)
            page.examine(name, self.task, self.service, rows, self.history)
            page.write(self.task, rows)
        return outcome, baselines

    @lists_read_options
    def predict(
        self, data: Any = None, top_k: int | None = None, **read_options: Unpack[ReadKeywords]
    ) -> pd.DataFrame:
        """Score data, which needs no labels.

        Args:
            data: A path, a URL, or a pandas, Polars or Arrow table. A model of texts also takes
                a Series, a list of texts, or one text. A string is read as a path if it looks
                like one, so put texts that other people wrote in a list.
            top_k: Give the best so many tags, classes or candidates of each row.
            **read_options: How to read `data`; see below. They default to those of training.

        Returns:
            A row for each text or impression, in order, with its `id`. The other columns are
            `tags` and `scores`, `label` and `score`, or `candidates` and `scores`. The results
            for a DataFrame or Series of texts have its index.

        Raises:
            DataError: The data can't be read, or lacks a column that the model learned from.
            OptionError: An option is unknown or out of range, or doesn't apply to this task.

        Example:
            >>> tickets["queue"] = model.predict(tickets)["label"]
        """
        return pd.concat(self.predict_in_parts(data, top_k, **read_options), ignore_index=True)

    def predict_in_parts(
        self, data: Any = None, top_k: int | None = None, **read_options: Unpack[ReadKeywords]
    ) -> Iterator[pd.DataFrame]:
        """Score a file a part at a time, so that it needn't fit in memory.

        The arguments and errors are those of `predict`, but a string is always a path.

        Returns:
            An iterator over the parts of what `predict` gives, each indexed from 0.

        Example:
            >>> for part in model.predict_in_parts("archive.parquet"):
            ...     part.to_sql("predictions", connection, if_exists="append")
        """
        require_positive(top_k)
        return self.task.predict_in_parts(self.service, *self._source(data, read_options), top_k)

    def explain(self, given: Any, target: str | None = None, top_k: int = 3) -> Explanation:
        """Find which words led to a text's tags or class, or which clicks to a recommendation.

        Args:
            given: One text, or a user's clicked item ids or titles, oldest first.
            target: The tag, class or item to explain. By default it is the predicted class, or
                each of the best `top_k` tags or items.
            top_k: How many results to explain when there is no `target`.

        Returns:
            A DataFrame with a `weight` for each `target` and `part`: how much lower the result
            is without that word or click. A notebook draws it as highlighted text.

        Raises:
            OptionError: `given` holds several texts, or the model doesn't know `target`.

        Example:
            >>> model.explain("The coach won the final.").head()
        """
        require_positive(top_k)
        return Explanation.of(self.task.explain(self.service, given, target, top_k))

    def save(self, path: AnyPath, keep: int | None = None) -> Path:
        """Add the model to a TF Serving base path as its next version.

        The version is loaded back and checked before it appears under its number.

        Args:
            path: The base path, which is made if need be.
            keep: Delete all but so many of the newest versions. The last version of the
                previous training always stays, and by default all do.

        Returns:
            The new version's folder.

        Raises:
            StorageError: `path` can't be written, or holds a model that this one mustn't
                replace: one of another task, one of real data when this one learned from the
                generated sample, or a newer version than the one that was refreshed.

        Example:
            >>> model.save("saved_models/reviews", keep=3)
            PosixPath('saved_models/reviews/1')
        """

        def write(folder: Path) -> None:
            requests = export.warm_up.generated_requests(self.service)
            self._write(folder)
            export.warm_up.write_warm_up(requests, folder)
            export.verification.verify(self.service, folder, requests)

        base = Path(path).expanduser()
        versions.require_base_path(base, self.task.name, keep, self.manifest.generated_sample)
        with self.service.lock:
            self._versions = self._known_versions()
            after = self._versions.get(base.resolve()) if self._refreshed else None
            self.path = versions.add_version(base, write, after)
        if keep is not None:
            versions.prune(base, keep)
        return self.path

    def _inherit(self, live: Model, started: float) -> None:
        """Take over what refreshes gave `live`, which a training begun at `started` replaces."""

    def _write(self, folder: Path) -> None:
        service = self.service
        if self._trained_net is not None:
            net = export.keras_net.describe(self._trained_net, service.net_inputs)
            service = replace(service, net=net)
        export.saved_model.write_service(service, folder)
        export.notice.write_notice(self.manifest.encoders, folder)
        self.manifest.write(folder)

    def _known_versions(self) -> dict[Path, Path]:
        """For each base path, the version that this model was last loaded from or saved as."""
        if self.path is None or not self.path.name.isdecimal():
            return dict(self._versions)
        return self._versions | {self.path.parent.resolve(): self.path}

    def _repr_html_(self) -> str | None:
        if not self.metrics:
            return None  # A notebook then shows the repr.
        table = self._validation_table().rename_axis(columns="validation")
        return table.to_html(float_format="{:.4f}".format, na_rep="-")

    def _validation_table(self) -> pd.DataFrame:
        results = {self.manifest.model: self.metrics, **self.manifest.baselines}
        return pd.DataFrame(results).loc[list(self.headline)].dropna(axis=1, how="all")

    def _source(self, data: Any, options: Any) -> tuple[Any, ReadOptions]:
        source, read_options = source_and_options(self.task, data, options)
        if source is None:
            raise OptionError("Give the data to score: a path or a DataFrame.")
        return self.task.scored_source(source), read_options


def read_model(folder: Path) -> Model:
    """The model that one saved version holds."""
    manifest = Manifest.read(folder)
    service = export.saved_model.read_service(folder, manifest.facts)
    model = Model._by_task[manifest.task](manifest, service)
    model.path = folder
    return model


def unpack_model(packed: bytes) -> Model:
    """The model in `archive.pack`'s bytes. Pickles refer to this function by its name."""
    with archive.unpacked(packed) as folder:
        model = read_model(folder)
    model.path = None
    return model


def require_positive(top_k: int | None) -> None:
    if top_k is not None and top_k < 1:
        raise OptionError(f"--top-k can't be {top_k}. It should be at least 1.")
