"""How a kind of problem is read, served and measured: a Task, and what it returns."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    NamedTuple,
    Protocol,
    TypeVar,
)

from rec_tag.contracts.recipe import Context, Recipe, Scorer, Split

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import tensorflow as tf

    from rec_tag.data.read_options import ReadOptions

type Metadata = Mapping[str, Any]  # Values that JSON can hold. Each task has a TypedDict.
type Metrics = Mapping[str, float]

Data = TypeVar("Data")
RecipeT = TypeVar("RecipeT", bound="Recipe", default=Any)
ScorerT = TypeVar("ScorerT", bound="Scorer", default=Any)
TunedT = TypeVar("TunedT", bound=Metadata, default=Any)
MetadataT = TypeVar("MetadataT", bound=Metadata, default=Any)
MetadataT_co = TypeVar("MetadataT_co", bound=Metadata, default=Any, covariant=True)


@dataclass(frozen=True)
class Service(Generic[MetadataT_co]):
    """A model as it is exported. One that was just trained and one that was loaded act alike."""

    signatures: Mapping[str, Callable[..., Mapping[str, tf.Tensor]]]  # Concrete functions.
    metadata: MetadataT_co  # Goes into the manifest: columns, thresholds, limits.
    state: Mapping[str, tf.Variable] = field(default_factory=dict)  # Python reads these by name.
    parts: Any = None  # Whatever owns the signatures' variables and tables.
    # A `tf.function` from raw strings to the inputs of the Scorer's net, if it has one.
    net_inputs: Any = None
    net: Any = None  # That net as a SavedModel holds it; see `rec_tag.export.keras_net`.
    # Held while `state` changes, and while it is saved.
    lock: threading.RLock = field(default_factory=threading.RLock, compare=False, repr=False)


class Outcome(Protocol):
    """Predictions beside the truth, kept by row so that the rows can be resampled.

    An Outcome may hold two kinds of rows, such as impressions and replayed requests. `len` and
    `rows` then refer to the kind that the main metric uses, and `metrics(rows)` leaves out the
    other kind's metrics. A baseline may have only some of a model's metrics.
    """

    def __len__(self) -> int: ...

    def metrics(self, rows: np.ndarray | None = None) -> dict[str, float]: ...


class Validation(NamedTuple, Generic[TunedT, MetadataT]):
    """What `Task.validate` found."""

    tuned: TunedT  # Such as a threshold. A refit keeps it.
    service: Service[MetadataT]
    outcome: Outcome
    baselines: dict[str, Outcome]
    # The results row by row, for the report. `service` can't repeat those of several folds.
    answers: Any = None
    # The main metric's `_low` and `_high`, if the task gives them.
    interval: Metrics = MappingProxyType({})


class Score(NamedTuple):
    """A validation metric, beside what guessing would get."""

    metric: str
    value: float
    chance: float
    rows: float  # It varies as a share of so many rows would.


class Contents(NamedTuple):
    """What a model knows, which is checked before it replaces another."""

    noun: str  # "labels" or "available items".
    known: set[str]  # All its labels or items.
    available: set[str]  # Those that it can answer with now.
    examples: int  # The rows or clicks that it has counted, or 0 if it doesn't say.


@dataclass(frozen=True)
class JoinedInput:
    """A signature's input whose rows are joined values. Outputs are as wide as the longest row."""

    name: str
    separator: bytes
    padding: Mapping[str, Any]  # What fills a shorter row, by the output's name.


@dataclass(frozen=True)
class Attribution:
    """Why one tag, class or item got its score."""

    target: str
    score: float
    weights: Mapping[str, float]  # By word or click: how much lower the result is without it.
    pieces: Sequence[tuple[str, str]]  # The input in order, each piece with its key in `weights`.


class Task(ABC, Generic[Data, RecipeT, ScorerT, TunedT, MetadataT]):
    """Everything about a kind of problem. It knows no model by name.

    Its type parameters are its data, the base classes of its recipes and scorers, and two
    TypedDicts: what `validate` tunes, and all that a saved model keeps as `Service.metadata`.
    """

    name: ClassVar[str]
    metrics: ClassVar[tuple[str, ...]]
    metric: ClassVar[str]  # The one that ranks models, unless `metric_for` says otherwise.
    headline: ClassVar[tuple[str, ...]]  # Those that tables show, unless `headline_for` does.
    # Training warns if a baseline wins on the main metric, or on one of these.
    also_compared: ClassVar[tuple[str, ...]] = ()
    reading_options: ClassVar[tuple[str, ...]]  # The fields of `ReadOptions` that apply.
    sample_options: ClassVar[tuple[str, ...]] = ()  # Those that apply to the sample too.
    real_data_hint: ClassVar[str]  # How to get real data, said after training on the sample.
    joined_input: ClassVar[JoinedInput | None] = None
    split_by_time: ClassVar[bool] = False  # If so, there is one split only, whatever the seed.

    def metric_for(self, metrics: Metrics, options: Mapping[str, Any] = {}) -> str:
        """The main metric, given a model's results and options. It is one of the results' keys."""
        return self.metric

    @abstractmethod
    def scores(
        self, metrics: Metrics, chance: Metrics, options: Mapping[str, Any], rows: int
    ) -> dict[str, Score]:
        """The validation scores that show a broken model, whatever its threshold.

        Two models are compared on the keys that both have, and in a paired test on the first.
        `chance` has the metrics of the first baseline, and `rows` counts the validation rows.
        """

    def headline_for(self, metrics: Metrics) -> tuple[str, ...]:
        """The metrics that tables and plots show, given a model's results."""
        return tuple(name for name in self.headline if name in metrics)

    def notes_for(self, metrics: Metrics) -> list[str]:
        """Sentences that say how a model's results were measured, shown under a comparison."""
        return []

    @abstractmethod
    def sample(self, read_options: ReadOptions = ...) -> Data:
        """The built-in generated sample. Only the `sample_options` apply to it."""

    @abstractmethod
    def read(
        self, source: Any, read_options: ReadOptions, metadata: MetadataT | None = None
    ) -> Data:
        """Read data to learn from or, given a trained model's `metadata`, data to score."""

    @abstractmethod
    def read_eval_data(self, training: Data, source: Any, read_options: ReadOptions) -> Data:
        """Read a user's validation or test data, as a model trained on `training` would."""

    def resolve_splits(self, source: Any) -> tuple[Any, Any | None]:
        """What `--data` stands for: training data and, for a download, the test data with it."""
        return source, None

    def scored_source(self, source: Any) -> Any:
        """What `source` stands for as data to score: a download's test part, or else itself."""
        main, test = self.resolve_splits(source)
        return main if test is None else test

    @abstractmethod
    def split(self, data: Data, valid: Data | None, seed: int) -> Split[Data]:
        """Split validation data off, or check the user's own against the training data."""

    def require_suitable(self, recipe: Recipe, data: Data) -> None:
        """Refuse a recipe that would ignore a part of the data that the user has asked for."""
        return

    def hold_out(self, data: Data, seed: int) -> Split[Data]:
        """Split test data off for a comparison; `valid` is the test part."""
        return self.split(data, None, seed)

    @abstractmethod
    def join(self, split: Split[Data]) -> Data:
        """Both parts as one, for a refit."""

    @abstractmethod
    def count_rows(self, data: Data) -> int:
        """How many rows the user's table had."""

    @abstractmethod
    def fingerprint(self, data: Data) -> str:
        """Differs whenever the data does; `--resume` checks it."""

    @abstractmethod
    def validate(
        self, context: Context, recipe: RecipeT, scorer: ScorerT, split: Split[Data]
    ) -> Validation[TunedT, MetadataT]:
        """Tune what is left after the fit, and measure the result on `split.pooled`."""

    def summarise(self, train: Data, answers: Any) -> Metadata:
        """What the saved model's metadata keeps of `Validation.answers`, also after a refit."""
        return {}

    @abstractmethod
    def serve(
        self, context: Context, recipe: RecipeT, scorer: ScorerT, data: Data, tuned: TunedT
    ) -> Service[MetadataT]:
        """Trace the signatures of a Scorer that has learned from `data`."""

    @abstractmethod
    def predict(self, service: Service[MetadataT], data: Data, top_k: int | None) -> pd.DataFrame:
        """One row per input row, with the columns of a `.jsonl` line."""

    @abstractmethod
    def predict_in_parts(
        self, service: Service[MetadataT], source: Any, read_options: ReadOptions, top_k: int | None
    ) -> Iterator[pd.DataFrame]:
        """As `read` and `predict`, but a bounded number of rows at a time."""

    @abstractmethod
    def explain(
        self, service: Service[MetadataT], given: Any, target: str | None, top_k: int
    ) -> list[Attribution]:
        """For one text or history: why `target`, or else why each of its best results."""

    @abstractmethod
    def preview(self, data: Data, rows: int) -> pd.DataFrame:
        """The first rows as they were understood, for a user to check."""

    @abstractmethod
    def assess(self, service: Service[MetadataT], data: Data) -> tuple[Outcome, dict[str, Outcome]]:
        """The model's outcome on labelled data, and those of the no-training baselines."""

    def assess_together(
        self, services: Sequence[Service[MetadataT]], data: Sequence[Data]
    ) -> list[tuple[Outcome, dict[str, Outcome]]]:
        """As `assess` for several models, on the same rows, so that a paired test applies.

        `data` has one source as each model reads it.
        """
        return [self.assess(*pair) for pair in zip(services, data, strict=True)]

    def later(self, service: Service[MetadataT], valid: Data) -> Data | None:
        """The rows of `valid` that came after all that a model has learned from, if it can tell."""
        return None

    @abstractmethod
    def contents(self, service: Service[MetadataT]) -> Contents:
        """The labels or items that a model knows."""
