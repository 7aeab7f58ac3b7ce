"""What the trained models of both tasks on texts share."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Unpack

import pandas as pd

from rec_tag.data.io.locations import is_location
from rec_tag.errors import DataError, OptionError
from rec_tag.keywords import ReadKeywords, lists_read_options
from rec_tag.labelling.drift import drift
from rec_tag.labelling.suggest import suggest
from rec_tag.lazy import tf
from rec_tag.progress import logger
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.task import DocumentTask
from rec_tag.trained.model import Model

# Such as data/tset or ~/my files/tset, which are refused.
_LIKE_A_PATH = re.compile(r"[\w.:~*=-]*([/\\][\w.*=-]*)+|([~.]*|[A-Z]:)[/\\]\w[^\n]*", re.ASCII)
# Such as reviews, my reviews.csv or my data/tset, which are scored with a warning.
_PERHAPS_A_PATH = re.compile(r"[\w.-]+|[^\n]*\S\.[a-z]\w{1,7}|(\S+ ){0,2}\S+[/\\]\S+( \S+){0,2}")
_LONGEST_PATH = 300


class TextModel(Model):
    """A trained model that reads texts: the base of `TaggingModel` and `ClassificationModel`."""

    task: DocumentTask

    def predict(
        self, data: Any = None, top_k: int | None = None, **read_options: Unpack[ReadKeywords]
    ) -> pd.DataFrame:
        return with_index_of(data, super().predict(as_rows(data), top_k, **read_options))

    predict.__doc__ = Model.predict.__doc__

    @lists_read_options
    def suggest(
        self, pool: Any, count: int = 100, exclude: Any = None, **read_options: Unpack[ReadKeywords]
    ) -> pd.DataFrame:
        """Pick the rows that are most worth labelling: uncertain, varied, and not copies.

        Args:
            pool: A path, a table or a list of texts. Labels in it are not read.
            count: How many rows to pick. There are fewer if the pool has too few different texts.
            exclude: Texts that are labelled already. They and their near-copies are passed over.
            **read_options: How to read both; see below. They default to those of training.

        Returns:
            Those rows of the pool, with their index, the least certain first. `suggested` is the
            model's class or list of tags, and `score` is that of its best label.

        Raises:
            DataError: The data can't be read, or has no text that is left to label.
            OptionError: `count` or an option is wrong.

        Example:
            >>> model.suggest(pool, count=50, exclude=labelled)
        """
        source, options = self._source(pool, read_options)
        return suggest(self.task, self.service, source, count, exclude, options)

    @lists_read_options
    def drift(self, data: Any, **read_options: Unpack[ReadKeywords]) -> dict[str, Any]:
        """Compare new texts with those that the model was validated on.

        Args:
            data: A path, a table or a list of at least 20 texts. Labels in it are not read.
            **read_options: How to read `data`; see below. They default to those of training.

        Returns:
            `drifted`, and `estimated_accuracy` beside `validation_accuracy` or, for tags, the same
            of `precision`. `confidence`, `unknown_words` and `label_shares` each say what has moved
            and whether that counts as drift, and `changed` lists those that do.

        Raises:
            DataError: The data can't be read, or has too few texts.
            OptionError: Nothing validated the model, or it was saved in format 1 or 2.

        Example:
            >>> model.drift("this-week.csv")["estimated_accuracy"]
        """
        return drift(self.task, self.service, *self._source(data, read_options))

    def keras_inputs(self, texts: Sequence[str]) -> Any:
        """Turn texts into the inputs of `keras_model`, as training and serving do.

        Args:
            texts: One or more texts. For a model of several columns, join a row's cells with
                line breaks, title first.

        Returns:
            One batch: padded token ids for most nets, and a sparse matrix for `bow_mlp`.

        Raises:
            OptionError: The model is not one net on texts, or was saved in format 1.

        Example:
            >>> logits = model.keras_model(model.keras_inputs(["The coach won the final."]))
        """
        inputs = self.service.net_inputs or getattr(self.service.net, "inputs", None)
        if inputs is None:
            raise OptionError(
                f"This {self.manifest.model} model has no Keras net that reads texts. A named net, "
                "such as kim_cnn or xml_cnn, has one unless it was saved in format 1."
            )
        return inputs(tf.constant([texts] if isinstance(texts, str) else list(texts), tf.string))

    def _read(self, data: Any, options: Any) -> Corpus:
        """Data to score, in any form that `predict` takes."""
        return self.task.read(*self._source(as_rows(data), options), self.service.metadata)


def with_index_of(data: Any, results: pd.DataFrame) -> pd.DataFrame:
    """Give `results` the index of a DataFrame or Series, so that assigning a column lines up."""
    return results.set_axis(data.index) if isinstance(data, pd.DataFrame | pd.Series) else results


def as_rows(data: Any) -> Any:
    """A string that is a text becomes a list of one. A mistyped path must not pass for a text."""
    if not isinstance(data, str) or is_location(data):
        return data
    if len(data) <= _LONGEST_PATH:
        if _LIKE_A_PATH.fullmatch(data):
            raise DataError(f"{data} does not exist. If it is a text to score, put it in a list.")
        if _PERHAPS_A_PATH.fullmatch(data):
            logger.warning(
                f"No file is named {data!r}, so it is scored as a text. Put it in a list to say so."
            )
    return [data]
