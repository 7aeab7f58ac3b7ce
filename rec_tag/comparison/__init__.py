"""Several models on the same data, in one table."""

from collections.abc import Iterable, Sequence
from typing import Any

from rec_tag import progress
from rec_tag.comparison.recipes import compare_recipes
from rec_tag.comparison.saved import SavedModel, compare_saved, is_saved
from rec_tag.errors import OptionError
from rec_tag.keywords import AnyPath, lists_read_options
from rec_tag.registry import ModelChoice
from rec_tag.report.comparison import Comparison
from rec_tag.report.page import Report


@lists_read_options
def compare(
    models: Sequence[ModelChoice | SavedModel],
    data: Any = None,
    *,
    test: Any = None,
    repeats: int = 1,
    splits: int | None = None,
    seed: int = 0,
    report: AnyPath | None = None,
    verbose: bool = True,
    **options: Any,
) -> Comparison:
    """Score several models of one task on the same rows. Those given by name are trained first.

    Args:
        models: Names such as "svm", names with options such as "rnn:cell=gru,units=64", or
            recipes such as `rec_tag.models.Rnn(cell="gru")`. Or else trained models, or their
            folders such as "saved_models/tagger/2", which need only `test`.
        data: What to learn from, as for `fit`. By default it is a generated sample.
        test: The data to score. By default it is a part of `data` that no model sees.
        repeats: Train each model with so many seeds.
        splits: Score on so many random 70/30 splits of `data` instead. If such a comparison is
            interrupted, repeating the call skips the runs that had finished.
        seed: The first seed.
        report: An HTML file to write.
        verbose: Whether to show notes and progress bars on standard error.
        **options: The reading options below, and model options such as `epochs`, which go to
            every model and every member of a stack that has them.

    Returns:
        A DataFrame with a row for each model and baseline. It has each metric with its 95%
        interval, the mean training time in `seconds`, and `differs_from_best`. A model that
        fails has an `error`, and doesn't stop the others. `summary()` and `plot()` show it.

    Raises:
        OptionError: The models are of different tasks, or none of them has one of the options.
        StorageError: A folder holds no model.
        DataError: The data can't be read.

    Example:
        >>> rec_tag.compare(["svm", "kim_cnn:filters=64"], "reviews.csv").summary()
        >>> rec_tag.compare(["models/tagger/1", "models/tagger/2"], test="new.csv").summary()
    """
    is_list = isinstance(models, Iterable) and not isinstance(models, str)
    given: list[Any] = list(models) if is_list else [models]
    page = Report(report, "Comparing models")
    with progress.shown(verbose), page.recording_notes():
        if not any(map(is_saved, given)):
            return compare_recipes(given, data, test, repeats, splits, seed, page, options)
        if not all(map(is_saved, given)):
            raise OptionError("Give either saved models or models to train, not both.")
        if test is None or data is not None or repeats != 1 or splits is not None:
            raise OptionError(
                "Saved models are not trained again: give --test, and no --data, --repeats or "
                "--splits."
            )
        return compare_saved(given, test, seed, page, options)
