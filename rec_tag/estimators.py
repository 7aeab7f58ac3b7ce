"""Any text model as a scikit-learn estimator."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import check_is_fitted

from rec_tag import api
from rec_tag.data.documents.labels import fold_label
from rec_tag.data.io.cells import cell_text, fold_name
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError
from rec_tag.keywords import split_options
from rec_tag.options import configure, suggest
from rec_tag.registry import ModelChoice, resolve

__all__ = ["TextClassifier", "TextTagger"]


class _TextEstimator(BaseEstimator):
    _task: ClassVar[str]
    classes_: np.ndarray

    def __init__(
        self, model: ModelChoice, seed: int, verbose: bool, options: dict[str, Any]
    ) -> None:
        self.model, self.seed, self.verbose, self._options = model, seed, verbose, options

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Of the model's options, those that were given. The others follow the model's defaults."""
        return {**super().get_params(deep), **self._options}

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including any option of the model. Values are checked by `fit`."""
        own = super().get_params()
        if new := params.keys() - self.get_params().keys():
            known = {*own, *resolve(params.get("model", self.model))[0].option_names}
            for name in sorted(new - known):
                raise OptionError(f"{self!r} has no parameter {name!r}. {suggest(name, known)}")
        for name, value in params.items():
            if name in own:
                setattr(self, name, value)
            else:
                self._options = {**self._options, name: value}  # A copy may share the old dict.
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = tags.target_tags.required = True
        tags.input_tags.two_d_array = False  # No matrix of numbers.
        return tags

    def _fit(self, X: Any, classes: np.ndarray, labels: Iterable[Iterable[int]]) -> Self:
        """`labels` are each row's places in `classes`."""
        entry, _ = resolve(self.model)
        if entry.task != self._task:
            raise OptionError(
                f"{type(self).__name__} needs a {self._task} model; {entry.name} is a "
                f"{entry.task} model."
            )
        texts, names = _table(X), _distinct_names(classes)
        cells = [[names[place] for place in row] for row in labels]
        check_consistent_length(texts, cells)
        reading = configure(ReadOptions, split_options(self._options)[0], "Reading data")
        others = filter(None, [reading.group, reading.time_column, *reading.features])
        beside = {fold_name(each) for name in others for each in (name, name.partition(".")[0])}
        self.model_ = api.fit(
            self.model,
            texts.assign(_labels=cells),
            text=[name for name in texts if not name or fold_name(name) not in beside],
            target="_labels",
            seed=self.seed,
            verbose=self.verbose,
            **self._options,
        )
        self.classes_, self._names = classes, pd.Index(names)
        return self


class TextClassifier(ClassifierMixin, _TextEstimator):
    """Any classification model as a scikit-learn classifier.

    `X` holds strings or lists of tokens, or is a DataFrame of text columns, title first. Labels
    come back in the type that they were given in. A fitted estimator can be pickled and copied.

    Args:
        model: A model's name, or a recipe such as `rec_tag.models.Svm()`.
        seed: The seed of everything that is random.
        verbose: Whether `fit` shows notes and progress bars.
        **options: The model's options, such as `class_weight="balanced"`. Each is a parameter
            that a grid search can set.

    Attributes:
        model_: The trained `rec_tag.ClassificationModel`.
        classes_: The classes, sorted.

    Example:
        >>> TextClassifier("svm", cost=2).fit(texts, labels).predict(["Arrived broken."])
    """

    _task = "classification"

    def __init__(
        self,
        model: ModelChoice = "classifier",
        *,
        seed: int = 0,
        verbose: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(model, seed, verbose, options)

    def fit(self, X: Any, y: Any) -> Self:
        """Train the model.

        Args:
            X: Strings, lists of tokens, or a DataFrame of text columns, title first.
            y: A class for each text.

        Returns:
            The estimator.

        Raises:
            DataError: `X` doesn't hold texts, or a label is missing.
            OptionError: The model is of another task, or an option is wrong.
        """
        options = resolve(self.model)[1] | self._options
        for name in ("threshold", "min_precision"):
            if options.get(name) is not None:
                raise OptionError(
                    f"{name} doesn't apply to TextClassifier, which always gives a class. "
                    "Apply a threshold to predict_proba, or use rec_tag.fit."
                )
        y = column_or_1d(y, warn=True)
        if pd.isna(y).any():
            raise DataError(f"y has no label in row {pd.isna(y).argmax()}. Leave such rows out.")
        check_classification_targets(pd.Series(y).infer_objects())
        classes, places = np.unique(y, return_inverse=True)
        return self._fit(X, classes, places[:, None])

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give every class's probability.

        Args:
            X: The texts, in any form that `fit` takes.

        Returns:
            An array [texts, classes], in the order of `classes_`.
        """
        check_is_fitted(self)
        found = self.model_.predict_proba(_table(X))
        probabilities = found.reindex(columns=self._names, fill_value=0.0).to_numpy()
        return probabilities / probabilities.sum(1, keepdims=True)  # Now in float64's precision.

    def predict(self, X: Any) -> np.ndarray:
        """Classify texts.

        Args:
            X: The texts, in any form that `fit` takes.

        Returns:
            The most probable class of each text, in the type that `y` had.
        """
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


class TextTagger(_TextEstimator):
    """Any tagging model as a scikit-learn estimator.

    `X` is as for `TextClassifier`. `y` holds a list of tags for each text, or is a matrix of 0 and
    1 with a column for each tag. A row with no tag teaches that no tag applies.

    Args:
        model: A model's name, or a recipe such as `rec_tag.models.OvrSvm()`.
        seed: The seed of everything that is random.
        verbose: Whether `fit` shows notes and progress bars.
        **options: The model's options. Each is a parameter that a grid search can set.

    Attributes:
        model_: The trained `rec_tag.TaggingModel`.
        classes_: The tags, sorted; for a matrix, the numbers of its columns.

    Example:
        >>> TextTagger("ovr_svm").fit(texts, [["bread", "yeast"], [], ...]).predict(new_texts)
    """

    _task = "tagging"

    def __init__(
        self, model: ModelChoice = "tagger", *, seed: int = 0, verbose: bool = False, **options: Any
    ) -> None:
        super().__init__(model, seed, verbose, options)

    def fit(self, X: Any, y: Any) -> Self:
        """Train the model.

        Args:
            X: Strings, lists of tokens, or a DataFrame of text columns, title first.
            y: A list of tags for each text, or a matrix of 0 and 1.

        Returns:
            The estimator.

        Raises:
            DataError: `X` doesn't hold texts, or `y` doesn't hold lists of tags.
            OptionError: The model is of another task, or an option is wrong.
        """
        binarizer = MultiLabelBinarizer(sparse_output=True)
        rows = binarizer.fit_transform(_tag_lists(y)).tolil().rows
        self._as_matrix = is_multilabel(y)
        if self._as_matrix:  # A column of zeros is a tag too.
            return self._fit(X, np.arange(np.shape(y)[1]), _tag_lists(y))
        return self._fit(X, binarizer.classes_, rows)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Score every tag.

        Args:
            X: The texts, in any form that `fit` takes.

        Returns:
            An array [texts, tags] in the order of `classes_`; 0 beyond a text's best `max_tags`.
        """
        check_is_fitted(self)
        ranked = self.model_.predict(_table(X), top_k=self.model_.service.metadata["max_tags"])
        scores = np.zeros((len(ranked), len(self.classes_)))
        for row, tags, values in zip(scores, ranked["tags"], ranked["scores"], strict=True):
            row[self._names.get_indexer(tags)] = values
        return scores

    def predict(self, X: Any) -> list[list[Any]] | np.ndarray:
        """Tag texts.

        Args:
            X: The texts, in any form that `fit` takes.

        Returns:
            The tags that the model keeps, in the form that `y` had. Lists have the best first.
        """
        kept = self._kept(X)
        return (
            MultiLabelBinarizer(classes=self.classes_).fit_transform(kept)
            if self._as_matrix
            else kept
        )

    def score(self, X: Any, y: Any) -> float:
        """Measure the tags that the model keeps.

        Args:
            X: The texts, in any form that `fit` takes.
            y: Their true tags. One that `fit` never saw counts as missed.

        Returns:
            The micro-averaged F1.
        """
        pairs = list(zip(map(set, self._kept(X)), map(set, _tag_lists(y)), strict=True))
        hits = sum(len(kept & true) for kept, true in pairs)
        return 2 * hits / max(sum(len(kept) + len(true) for kept, true in pairs), 1)

    def _kept(self, X: Any) -> list[list[Any]]:
        check_is_fitted(self)
        rows = self.model_.predict(_table(X))["tags"]
        return [self.classes_[self._names.get_indexer(tags)].tolist() for tags in rows]


def _table(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X.rename(columns=str).reset_index(drop=True)
    if (
        isinstance(X, str | bytes)
        or sparse.issparse(X)
        or np.issubdtype(X.dtype if isinstance(X, np.ndarray) else object, np.number)
    ):
        raise DataError(
            "X should hold a text for each row, as a string or a list of tokens. "
            "Put a lone text in a list, and use no vectorizer: the model has its own."
        )
    return pd.DataFrame({"text": [cell_text(text) for text in X]})


def _tag_lists(y: Any) -> list[list[Any]]:
    if is_multilabel(y):
        return list(sparse.lil_array(y if sparse.issparse(y) else np.asarray(y)).rows)
    if any(isinstance(row, str) or not isinstance(row, Iterable) for row in y):
        raise DataError("y should hold a list of tags for each text, or be a matrix of 0 and 1.")
    return [list(row) for row in y]


def _distinct_names(labels: np.ndarray) -> list[str]:
    """Labels as text, which a tagger looks for in the posts. Readers would merge `A` with `a`."""
    names: dict[str, str] = {}
    for label in labels:
        name = cell_text(label).strip() or "_"
        while fold_label(name) in names:
            name += "_"
        names[fold_label(name)] = name
    return list(names.values())
