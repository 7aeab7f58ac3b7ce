"""iTag and the TLSTM heads at no more than 1, 3 and 5 tags, as a Markdown table.

The data folder holds a train and a test file. A model that is in the models folder already is not
trained again.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import rec_tag
from rec_tag.metrics.tagging import CUTOFFS, TaggingOutcome


def scored(data: Path, out: Path, name: str, **options: Any) -> tuple[Any, np.ndarray]:
    """The outcome with the model's own choice of tags, and the scores of its best ten."""
    [train], [test] = data.glob("train.*"), data.glob("test.*")
    model = rec_tag.load(out) if out.exists() else rec_tag.fit(name, train, out=out, **options)
    return model.assess(test)[0], np.array(model.predict(test, top_k=10).scores.tolist())


def outcomes(data: Path, models: Path) -> dict[str, TaggingOutcome]:
    """Columns that differ only in which tags they keep share one training."""
    itag, _ = scored(data, models / "itag", "itag")
    softmax, _ = scored(data, models / "tlstm-softmax1", "tlstm", head="softmax1")
    sigmoid, scores = scored(data, models / "tlstm", "tlstm")
    return {
        "iTag": itag,
        "TLSTM softmax1": softmax,
        "TLSTM softmax2": replace(softmax, kept=np.full(len(softmax), max(CUTOFFS))),
        "TLSTM sigmoid at 0.5": replace(sigmoid, kept=(scores >= 0.5).sum(1)),
        "TLSTM sigmoid, tuned": sigmoid,
    }


def cell(metrics: dict[str, float], k: int) -> str:
    values = (metrics[f"set_{name}@{k}"] for name in ("precision", "recall", "f1"))
    return " / ".join(f"{value:.3f}".removeprefix("0") for value in values)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    columns = {name: each.metrics() for name, each in outcomes(**vars(parser.parse_args())).items()}
    print(f"| At most | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for k in CUTOFFS:
        print(f"| {k} | {' | '.join(cell(metrics, k) for metrics in columns.values())} |")


if __name__ == "__main__":
    main()
