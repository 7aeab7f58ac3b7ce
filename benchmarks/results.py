"""The latest result of each row, as one line of its task's results.jsonl."""

import json
import os
import platform
import re
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rec_tag.files import replacing

HERE = Path(__file__).parent
TASKS = ("clicks", "tagging", "classification", "serving")
RUN = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M")  # Rows of one run can be compared for speed.
Result = dict[str, Any]


def rows(task: str) -> list[str]:
    lines = (HERE / task / "rows.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def read(task: str) -> dict[str, Result]:
    lines = (HERE / task / "results.jsonl").read_text("utf-8").splitlines()
    return {result["row"]: result for result in map(json.loads, lines)}


def record(task: str, row: str, measured: Result) -> None:
    processor = re.findall("model name.*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = {
        "cores": len(os.sched_getaffinity(0)),
        "processor": processor[0] if processor else platform.machine(),
        "tensorflow": version("tensorflow"),
        "run": RUN,
    }
    results = read(task) | {row: {"row": row, **measured, **machine}}
    with replacing(HERE / task / "results.jsonl") as draft:
        lines = (json.dumps(_rounded(results[name])) + "\n" for name in sorted(results))
        draft.write_text("".join(lines), "utf-8")


def _rounded(result: Result) -> Result:
    return json.loads(json.dumps(result), parse_float=lambda text: round(float(text), 4))
