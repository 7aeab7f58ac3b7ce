"""How a model learns: a Recipe, what it is given, and the Scorer that it returns."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Protocol,
    Self,
)

from rec_tag.errors import OptionError
from rec_tag.options import WithPresets, option

if TYPE_CHECKING:
    import keras
    import numpy as np
    import tensorflow as tf


type Arrays = Mapping[str, np.ndarray]
type RowStep = Callable[[np.ndarray], Sequence[np.ndarray]]
type Batch = Mapping[str, tf.Tensor]
# Given a net, returns a function that measures it on (training, validation) data. Higher is better.
type Monitor = Callable[[keras.Model], Callable[[], tuple[float, float]]]


@dataclass(frozen=True)
class Split[Data]:
    """Training and validation data.

    In a refit `train` holds the rows of `valid` too, so nothing may be tuned on `valid` again.
    """

    train: Data
    valid: Data
    # Whether the saved model must learn from all the rows, whatever the recipe's `refit` says.
    needs_refit: bool = field(default=False, kw_only=True)
    overlap: float = field(default=0.0, kw_only=True)  # The share of `valid` that `train` has too.

    @property
    def pooled(self) -> Split[Data]:
        """What is measured. If this is the first of several folds: all rows, and those tested."""
        return self

    def trial(self, recipe: Recipe) -> Recipe:
        """The recipe as it is fitted for validation."""
        return recipe


class Scorer:
    """Inference only: strings to scores, in TensorFlow ops. Each task has a subclass.

    Export finds its lookup tables by walking its attributes, so it may hold other Scorers.
    """

    reads_columns: bool = False  # Whether a text model takes a `TextBatch`, not texts alone.
    net: keras.Model | None = None  # What users get as `Model.keras_model`.
    # If a text model is that net alone, a method from cleaned texts [B] to the net's inputs.
    net_inputs: Callable[..., Any] | None = None


@dataclass(frozen=True, kw_only=True)
class Stage:
    """All that the training loop knows of a model."""

    name: str
    build: Callable[[], keras.Model]
    start: Sequence[np.ndarray] | None = None  # Weights to go on from, such as an earlier Stage's.
    optimizer: Callable[[], keras.optimizers.Optimizer]
    # One epoch's row numbers, in order: a pure function of the generator, always equally many.
    examples: Callable[[np.random.Generator], Arrays]
    batch_size: int
    # Runs in tf.data on a batch of `examples`, for instance to look their tokens up.
    prepare: Callable[[Batch], Any] = dict
    # A loss per example, [B]. The loop adds the net's own penalties.
    loss: Callable[[keras.Model, Any], tf.Tensor]
    epochs: int
    averaged_steps: float = 0  # If above 1, the net that is kept is the mean of about so many.
    monitor: Monitor | None = None  # Without one, all the epochs run and the last weights are kept.
    metric: str = "score"
    patience: int = 3


class TextEncoder(Protocol):
    """A frozen map from texts to vectors."""

    key: str | None  # Differs whenever the vectors would. With None, they are not cached.
    dimensions: int

    def encode_all(self, texts: Sequence[str]) -> np.ndarray: ...


class Context(Protocol):
    """What a Recipe may ask of the run. Names must be unique within one `fit`."""

    def rng(self, name: str) -> np.random.Generator:
        """A generator that depends on the run's seed and on `name` alone."""

    def train(self, stage: Stage) -> keras.Model:
        """The net at its best epoch. A refit runs that many epochs and validates nothing."""

    def fit(self, name: str, recipe: Recipe, split: Split) -> Any:
        """Fit a member, and return its Scorer."""

    def within(self, name: str) -> Context:
        """A Context whose names don't clash with this one's, for a part that comes repeatedly."""

    def checkpointed(self, name: str, step: Callable[[], Arrays]) -> Arrays:
        """Run a library step, on the chief alone, and checkpoint its arrays for a resumed run."""

    def frozen_on_refit(self, name: str, step: Callable[[], Arrays]) -> Arrays:
        """As `checkpointed`, for a step that uses validation data: a refit keeps its result."""

    def shared(self, step: RowStep, count: int) -> list[np.ndarray]:
        """Split the row numbers below `count` among the workers, and join what `step` gives.

        `step` maps ascending row numbers to arrays of numbers, with a row for each.
        """

    def vectors(self, encoder: TextEncoder, texts: Sequence[str]) -> np.ndarray:
        """[N, D] float32, from the disk cache where it has them. The workers share the rest."""


@dataclass(frozen=True, kw_only=True)
class Recipe[Data](metaclass=WithPresets):
    """A model before training: its options, and how it learns.

    The fields are the options, and the docstring's first line is the summary that `rec-tag models`
    shows. To write one net, subclass `ClickNet`, `TaggingNet` or `ClassificationNet`. For any
    other model, subclass `ClickRecipe`, `TaggingRecipe` or `ClassificationRecipe`.

    Example:
        >>> @rec_tag.register("mine", task="classification")
        ... class Mine(rec_tag.ClassificationRecipe):
        ...     def fit(self, context, split):
        ...         return MyScorer(**context.checkpointed("weights", lambda: learn(split.train)))
    """

    refit: bool = option(False, "after validation, learn again with the validation rows included")

    # Whether its Scorer reads the columns of --features. If not, they are refused.
    reads_features: ClassVar[bool] = False
    # For each value of an option named `preset`, the defaults that it gives other options.
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    @abstractmethod
    def fit(self, context: Context, split: Split[Data]) -> Scorer:
        """Learn from the training data.

        Args:
            context: Trains nets, fits members, and gives seeded generators and cached vectors.
            split: The data. `split.valid` is for early stopping and tuning only.

        Returns:
            The task's kind of Scorer: a `ClickScorer`, `TagScorer` or `ClassScorer`.
        """

    def adapted(self, data: Data) -> Self:
        """This recipe, with the options that depend on the training data settled.

        It is called before `fit`, also on its own result. This is where `encoder="auto"` becomes
        a name.
        """
        return self

    def refit_from(self, context: Context, split: Split[Data], first: Any) -> Scorer:
        """The refit. Override it to reuse parts of the `first` Scorer."""
        return self.fit(context, split)

    def untrained(self, data: Data) -> keras.Model:
        """The net that `fit` would train on `data`."""
        raise OptionError(f"{type(self).__name__} is not a single Keras net; use rec_tag.fit.")
