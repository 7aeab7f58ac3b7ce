"""Retrain into one folder, on sound and on broken data, and print what the check decides.

    python -m benchmarks.retraining DATA classification/banking77 svm --weaker naive_bayes

Only the set's training file is used.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import rec_tag
from rec_tag.registry import parse_spec

type Step = tuple[str, bool, str, dict[str, Any]]  # Its name, whether it is sound, model, data.


def text_steps(folder: Path, model: str, weaker: str | None, seed: int) -> Iterator[Step]:
    rows = pd.read_csv(next(folder.glob("train.csv*"))).sample(frac=1, random_state=seed)[:3000]
    valid, rows, target = rows[:600], rows[600:], rows.columns[-1]
    shifted = rows.assign(**{target: np.roll(rows[target], 1)})
    yield "first", True, model, {"data": rows[:1600]}
    yield "the same data", True, model, {"data": rows[:1600]}
    yield "grown, with --valid", True, model, {"data": rows[:2000], "valid": valid}
    yield "grown, the same --valid", True, model, {"data": rows, "valid": valid}
    yield "shifted labels", False, model, {"data": shifted}
    partly = pd.concat([shifted[:1200], rows[1200:]])
    yield "half of them shifted, with --valid", False, model, {"data": partly, "valid": valid}
    if weaker:
        yield "a weaker model", True, weaker, {"data": rows, "valid": valid}


def click_steps(folder: Path, model: str, weaker: str | None, seed: int) -> Iterator[Step]:
    events, items = (pd.read_csv(next(folder.glob(f"train/{n}.csv*"))) for n in ("events", "items"))
    events = events.sort_values("time", kind="stable")
    for share in (0.7, 0.72, 0.8, 1):
        grown = events[: int(share * len(events))]
        yield f"{share:.0%} of the log", True, model, {"data": (grown, items)}
    yield "3% of the log", False, model, {"data": (events[: 3 * len(events) // 100], items)}
    if weaker:
        yield "a weaker model", True, weaker, {"data": (events, items)}


def run(steps: Iterator[Step], seed: int) -> None:
    """Each step has a seed of its own. A broken model that passes is taken out again."""
    with tempfile.TemporaryDirectory() as out:
        for number, (name, is_sound, spec, data) in enumerate(steps):
            model, options = parse_spec(spec)
            try:
                new = rec_tag.fit(
                    model, **data, **options, out=out, seed=100 * seed + number, verbose=False
                )
                passed, detail = True, repr(new)
                if not is_sound:
                    shutil.rmtree(new.path)
            except rec_tag.RequirementError as error:
                passed, detail = False, str(error).splitlines()[1].strip()
            verdict = ("passed" if passed else "refused") + " WRONGLY" * (passed != is_sound)
            print(seed, name, verdict, detail, sep="\t", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("set")
    parser.add_argument("model")
    parser.add_argument("--weaker", help="another kind of model, which must pass too")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    given = parser.parse_args()
    steps_of = click_steps if given.set.startswith("clicks/") else text_steps
    for each in given.seeds:
        run(steps_of(given.data / given.set, given.model, given.weaker, each), each)
