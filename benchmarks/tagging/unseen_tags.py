"""Tags that are known only by name: `python -m benchmarks.tagging.unseen_tags MODEL TRAIN TEST`.

The 30 tags around the median frequency are taken off the training rows and listed in `labels`. A
model with MODEL's options learns from that, and is compared with MODEL, which had every tag.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import rec_tag
from benchmarks.results import Result
from benchmarks.tagging.sets import read_tagged
from rec_tag.cli.quiet import quiet_tensorflow
from rec_tag.tasks.documents.corpus import Corpus

REMOVED, TOP = 30, 10


def compare(folder: Path, train_file: Path, test_file: Path) -> Result:
    train, test = read_tagged(train_file, test_file)
    removed = set(train.names[(len(train.names) - REMOVED) // 2 :][:REMOVED])
    tags = [[tag for tag in row if tag not in removed] for row in train.documents.labels or ()]
    table = train.documents.texts.assign(tags=tags)[list(map(bool, tags))]
    full, labels = rec_tag.load(folder), pd.DataFrame({"label": sorted(removed)})
    by_name = rec_tag.fit(full.manifest.model, table, labels=labels, **full.manifest.options)
    return {"full": _figures(full, test, removed), "by_name": _figures(by_name, test, removed)}


def _figures(model: rec_tag.Model, test: Corpus, removed: set[str]) -> Result:
    """Recall is the share of the true pairs of a text and a tag that are found."""
    ranked = model.predict(test.documents.texts, top_k=TOP)["tags"]
    rows = list(zip(ranked, test.documents.labels or (), strict=True))
    is_removed, is_found = np.array(
        [(tag in removed, tag in best) for best, true in rows for tag in true]
    ).T
    return {
        "removed": is_found[is_removed].mean(),
        "others": is_found[~is_removed].mean(),
        "precision@1": np.mean([best[0] in true for best, true in rows]),
        "pairs": int(is_removed.sum()),
    }


if __name__ == "__main__":
    quiet_tensorflow()
    print(json.dumps(compare(*map(Path, sys.argv[1:]))))
