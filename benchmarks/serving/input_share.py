"""Milliseconds that a batch takes in tf.data alone, and in a training step: `FILE MODEL...`."""

import json
import sys
import time
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from rec_tag.contracts import Stage
from rec_tag.data.read_options import ReadOptions
from rec_tag.registry import lookup
from rec_tag.tasks import TASKS
from rec_tag.training.run import Run
from rec_tag.training.steps import Stepper, whole_batches


def last_stage(name: str, data: Path) -> Stage:
    entry, stages = lookup(name), []

    class RecordingRun(Run):
        def train(self, stage: Stage) -> Any:
            stages.append(stage)
            return stage.build()

    task = TASKS[entry.task]
    entry.configure({}).fit(RecordingRun(), task.split(task.read(data, ReadOptions()), None, 0))
    return stages[-1]


def milliseconds_each(work: Iterable[Any], count: int) -> float:
    started = time.perf_counter()
    deque(work, 0)
    return 1000 * (time.perf_counter() - started) / count


def timed(stage: Stage) -> dict[str, float]:
    """Each is timed on its second pass, after tracing."""
    examples = stage.examples(np.random.default_rng(0))
    stepper = Stepper(stage, tf.distribute.get_strategy())
    batches = tf.data.Dataset.from_tensor_slices(whole_batches(examples, stage.batch_size, 1))
    # No batch is handed to Python, as none is in a step.
    dropped = batches.map(lambda batch: stage.prepare(batch)).filter(lambda *_: False)
    for _ in range(2):
        with stepper.epoch(examples) as (steps, losses):
            found = {"step": milliseconds_each(losses, steps)}
        found["input"] = milliseconds_each(dropped, steps)
    return found


if __name__ == "__main__":
    data, *names = sys.argv[1:]
    print(json.dumps({"nets": {name: timed(last_stage(name, Path(data))) for name in names}}))
