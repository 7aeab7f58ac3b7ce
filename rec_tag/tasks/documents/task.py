"""Reading and splitting, for both tasks on documents."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from rec_tag.contracts import Facts, Service, Split, Task
from rec_tag.data.documents import Documents, Layout
from rec_tag.data.read_documents import read_documents
from rec_tag.data.reading import Reading
from rec_tag.errors import DataError
from rec_tag.progress import log
from rec_tag.tasks.documents.corpus import Corpus
from rec_tag.tasks.documents.serving import label_names
from rec_tag.tasks.documents.splitting import validation_rows


class DocumentTask(Task[Corpus]):
    multi_label: ClassVar[bool]

    def read(self, source: Any, reading: Reading, facts: Facts | None = None) -> Corpus:
        trained = None if facts is None else Layout.from_facts(facts["layout"])
        documents = read_documents(source, reading, multi_label=self.multi_label, trained=trained)
        if trained is not None:
            return Corpus(documents)
        corpus = Corpus(documents).with_all_names()
        return corpus if self.multi_label else replace(corpus, names=tuple(sorted(corpus.names)))

    def split(self, data: Corpus, valid: Corpus | None, seed: int) -> Split[Corpus]:
        if not self.multi_label and len(data.names) < 2:
            raise DataError(
                f"{data.documents.source} has only the class {data.names[0]!r}, and a classifier "
                "needs two. Is --target the right column?"
            )
        if valid is None:
            chosen = validation_rows(data, np.random.default_rng(seed), not self.multi_label)
            log.info(f"Set {chosen.sum():,} of {len(data):,} rows aside for validation.")
            return Split(data.take(~chosen), data.take(chosen))
        ours, theirs = data.documents.layout.text, valid.documents.layout.text
        if len(ours) != len(theirs):
            raise DataError(
                f"{valid.documents.source} has the text columns {', '.join(theirs)}, but the "
                f"training data has {', '.join(ours)}. Name those to read with --text."
            )
        self.report_overlap(data, valid)
        return Split(
            data, Corpus(replace(valid.documents, layout=data.documents.layout), data.names)
        )

    def report_overlap(self, train: Corpus, other: Corpus) -> None:
        if shared := int(np.isin(other.groups, train.groups).sum()):
            log.warning(
                f"{shared:,} of the {len(other):,} texts in {other.documents.source} are in the "
                "training data too, so its metrics will be too good."
            )

    def join(self, split: Split[Corpus]) -> Corpus:
        """Labels keep their numbers; those that only a user's validation data has come last."""
        documents = split.train.documents.concat(split.valid.documents)
        return Corpus(documents, split.train.names).with_all_names()

    def fingerprint(self, data: Corpus) -> str:
        digest = hashlib.sha256(repr((data.documents.layout, data.names)).encode())
        digest.update(pd.util.hash_pandas_object(data.documents.texts).to_numpy().tobytes())
        digest.update(repr(data.documents.labels).encode())
        return digest.hexdigest()

    def truth(self, service: Service, data: Corpus) -> Corpus:
        """The labelled rows, numbered as the model numbers labels. Those it never saw come last."""
        documents: Documents = data.documents
        labelled = np.array([bool(labels) for labels in documents.labels or ()], bool)
        if not labelled.any():
            raise DataError(
                f"{documents.source} has no labels to compare with. Name their column with "
                "--target, or use predict."
            )
        if not labelled.all():
            log.info(f"{(~labelled).sum():,} rows have no label, and are left out of the metrics.")
            documents = documents.take(labelled)
        known = label_names(service)
        truth = Corpus(documents, known).with_all_names()
        if unseen := len(truth.names) - len(known):
            log.info(f"{unseen:,} labels were never seen in training. They count as misses.")
        return truth
