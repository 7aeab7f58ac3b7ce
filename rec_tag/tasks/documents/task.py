"""Reading and splitting, for both tasks on documents."""

from __future__ import annotations

import hashlib
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rec_tag import text
from rec_tag.contracts import (
    Contents,
    MetadataT,
    Recipe,
    RecipeT,
    ScorerT,
    Service,
    Split,
    Task,
    TunedT,
)
from rec_tag.data.documents.documents import Documents, Schema
from rec_tag.data.documents.labels import fold_label
from rec_tag.data.documents.reader import read_documents, stream_documents
from rec_tag.data.read_options import ReadOptions
from rec_tag.errors import DataError, OptionError
from rec_tag.progress import logger
from rec_tag.tasks.documents import splitting
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.cross_validation import CrossValidation, cross_validation, is_small
from rec_tag.tasks.documents.quotes import with_quotes_settled
from rec_tag.tasks.documents.serving import label_names


class DocumentTask(Task[Corpus, RecipeT, ScorerT, TunedT, MetadataT]):
    multi_label: ClassVar[bool]

    def read(
        self, source: Any, read_options: ReadOptions, metadata: MetadataT | None = None
    ) -> Corpus:
        trained = None if metadata is None else Schema.from_metadata(metadata["layout"])
        documents = read_documents(
            source, read_options, multi_label=self.multi_label, trained=trained
        )
        if trained is not None:
            return Corpus(documents)
        corpus = Corpus(documents).with_all_names().with_listed_names()
        corpus = with_quotes_settled(corpus, read_options.quotes)
        return corpus if self.multi_label else corpus.with_sorted_names()

    def read_eval_data(self, training: Corpus, source: Any, read_options: ReadOptions) -> Corpus:
        schema = training.documents.schema
        documents = read_documents(
            source, read_options, multi_label=self.multi_label, trained=schema
        )
        return Corpus(_labelled(documents))

    def split(self, data: Corpus, valid: Corpus | None, seed: int) -> Split[Corpus]:
        if not self.multi_label and np.count_nonzero(data.counts) < 2:
            raise DataError(
                f"{data.documents.source} has only the class {data.names[data.classes[0]]!r}, "
                "and a classifier needs two. Is --target the right column?"
            )
        _report_truncation(data)
        _report_groups(data)
        if valid is None:
            return self._split_off(data, seed)
        overlap = _overlap(data, valid)
        schema, label_table = data.documents.schema, data.documents.label_table
        documents = replace(valid.documents, schema=schema, label_table=label_table)
        return Split(data, Corpus(documents, data.names), overlap=overlap)

    def require_suitable(self, recipe: Recipe, data: Corpus) -> None:
        if data.documents.features and not recipe.reads_features:
            best = "tagger" if self.multi_label else "classifier"
            raise OptionError(f"This model reads only text. Leave out --features, or use {best}.")

    def hold_out(self, data: Corpus, seed: int) -> Split[Corpus]:
        split = splitting.hold_out(data, splitting.TEST_SHARE, seed, not self.multi_label)
        # A model must not know even the name of a tag that only the test part has.
        names = tuple(compress(data.names, (split.train.counts > 0) | data.is_listed))
        return Split(replace(split.train, names=names), replace(split.valid, names=names))

    def join(self, split: Split[Corpus]) -> Corpus:
        """Labels keep their numbers; those that only a user's validation data has come last."""
        if isinstance(split, CrossValidation):
            return split.pooled.train
        if isinstance(split, splitting.HoldOut):
            return split.everything
        documents = split.train.documents.concat(split.valid.documents)
        return Corpus(documents, split.train.names).with_all_names()

    def count_rows(self, data: Corpus) -> int:
        return len(data)

    def fingerprint(self, data: Corpus) -> str:
        labels = data.names, data.readable_names, data.descriptions
        digest = hashlib.sha256(repr((data.documents.schema, labels)).encode())
        digest.update(pd.util.hash_pandas_object(data.documents.texts).to_numpy().tobytes())
        digest.update(repr(data.documents.labels).encode())
        documents = data.documents
        for column in (documents.groups, documents.times, *documents.features.values()):
            if column is not None:
                digest.update(pd.util.hash_array(column).tobytes())
        return digest.hexdigest()

    def contents(self, service: Service[MetadataT]) -> Contents:
        """A label counts as available if the model has training rows of it."""
        labels = [fold_label(name) for name in label_names(service)]
        learned = compress(labels, service.state["counts"].numpy())
        return Contents("labels", set(labels), set(learned), service.metadata["training_rows"])

    def predict_in_parts(
        self, service: Service[MetadataT], source: Any, read_options: ReadOptions, top_k: int | None
    ) -> Iterator[pd.DataFrame]:
        parts = self.read_in_parts(service, source, read_options)
        is_file = isinstance(source, str | Path) and Path(source).is_file()
        for part in text.prefetched(parts) if is_file else parts:  # A pipe may never end.
            yield self.predict(service, part, top_k)

    def read_in_parts(
        self, service: Service[MetadataT], source: Any, read_options: ReadOptions
    ) -> Iterator[Corpus]:
        """Every row of data to predict for, a bounded number at a time. Labels are not read."""
        schema = Schema.from_metadata(service.metadata["layout"])
        return map(Corpus, stream_documents(source, read_options, schema))

    def one_row(self, service: Service[MetadataT], given: Any) -> Corpus:
        """From a string, a row with the text columns, or a list or table of one of these."""
        if isinstance(given, pd.Series):  # A row of a table, or else a piece of a column.
            given = given.to_dict() if given.index.inferred_type == "string" else given.tolist()
        if isinstance(given, str | Mapping):
            given = [given]
        parts = list(self.read_in_parts(service, given, ReadOptions()))
        if (count := sum(map(len, parts))) != 1:
            raise OptionError(f"explain takes one text at a time, not {count:,}.")
        return max(parts, key=len)

    def preview(self, data: Corpus, rows: int) -> pd.DataFrame:
        first = data.documents.take(slice(rows))
        table = first.texts.assign(**first.features)
        labels = [", ".join(row) for row in first.labels or ()]
        table.insert(table.shape[1], first.schema.target, labels, allow_duplicates=True)
        return table

    @abstractmethod
    def best_labels(self, service: Service[MetadataT], data: Corpus, k: int) -> list[np.ndarray]:
        """Up to `k` label numbers and their scores, [N, K], and how many are the answer, [N]."""

    def truth(self, service: Service[MetadataT], data: Corpus) -> Corpus:
        return labelled_as(data, label_names(service))

    def _split_off(self, data: Corpus, seed: int) -> Split[Corpus]:
        small, times = is_small(data), data.documents.times
        if small and times is None:
            return cross_validation(data, seed, self.multi_label)
        # Folds would learn from the future, so small data with times gives up more rows instead.
        share = splitting.TEST_SHARE if small else splitting.VALID_SHARE
        share = min(share, splitting.MAX_VALID_ROWS / len(data))
        split = splitting.hold_out(data, share, seed, stratified=not self.multi_label)
        rows = f"{len(data) - len(split.train):,} of {len(data):,} rows"
        if times is None:
            logger.info(f"Set {rows} aside for validation.")
            return split
        logger.info(f"Set the latest {rows} aside for validation.")
        if undated := np.isnan(times).sum():
            logger.info(f"{undated:,} rows have no time, and count as the oldest.")
        has_new_labels = np.count_nonzero(split.train.counts) < np.count_nonzero(data.counts)
        return replace(split, needs_refit=bool(small or has_new_labels))


def labelled_as(data: Corpus, known: tuple[str, ...]) -> Corpus:
    """The labelled rows, numbered as a model numbers labels. Those it never saw come last."""
    truth = Corpus(_labelled(data.documents), known).with_all_names()
    if unseen := len(truth.names) - len(known):
        logger.info(f"{unseen:,} labels were never seen in training. They count as misses.")
    return truth


def report_unanswered(is_answered: np.ndarray, label: str) -> None:
    if len(is_answered):
        logger.info(f"{np.mean(~is_answered):.1%} of the validation texts got no {label}.")


def _labelled(documents: Documents) -> Documents:
    labelled = documents.is_labelled()
    if not labelled.any():
        raise DataError(
            f"{documents.source} has no labels to compare with. Name their column with "
            "--target, or use predict."
        )
    if labelled.all():
        return documents
    logger.info(f"{(~labelled).sum():,} rows have no label, and are left out of the metrics.")
    return documents.take(labelled)


def _report_truncation(data: Corpus) -> None:
    lengths = sum(column.str.len() for _, column in data.documents.texts.items())
    if share := np.mean(lengths > text.MAX_CHARACTERS):
        logger.info(
            f"Every model reads up to {text.MAX_CHARACTERS:,} characters, "
            f"which truncates {share:.1%} of the texts."
        )


def _report_groups(data: Corpus) -> None:
    sizes = np.unique(data.groups, return_counts=True)[1]
    if len(sizes) < len(data):
        what = "sets of near-copies" if data.documents.groups is None else "groups"
        logger.info(
            f"{sizes[sizes > 1].sum():,} rows are in {what}, which stay on one side of every "
            f"split. The largest has {sizes.max():,} rows."
        )


def _overlap(train: Corpus, other: Corpus) -> float:
    """The share of `other` that is in `train`. The user's own split is left as it is."""
    both = Corpus(train.documents.concat(other.documents), train.names)
    if shared := np.isin(both.copies[len(train) :], both.copies[: len(train)]).sum():
        logger.warning(
            f"{shared:,} of the {len(other):,} texts in {other.documents.source} are in the "
            "training data too, or nearly so. Unless new texts will repeat old ones as often, its "
            "metrics will be too good."
        )
    ours, theirs = train.documents.groups, other.documents.groups
    if ours is not None and theirs is not None and (names := set(ours) & set(theirs) - {""}):
        logger.warning(
            f"{len(names):,} values of --group in {other.documents.source} are in the training "
            "data too, so its metrics don't say how the model does on new ones."
        )
    return float(shared / len(other))
