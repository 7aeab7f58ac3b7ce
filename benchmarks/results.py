"""The latest result of each row, one JSON line a row."""

import json
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rec_tag.files import replacing

HERE = Path(__file__).parent
RESULTS = HERE / "results.jsonl"


def all_rows() -> list[str]:
    lines = (HERE / "rows.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def read() -> dict[str, dict[str, Any]]:
    lines = RESULTS.read_text("utf-8").splitlines() if RESULTS.exists() else []
    return {result["row"]: result for result in map(json.loads, lines)}


def record(row: str, measured: dict[str, Any]) -> None:
    processor = re.findall("model name.*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = {
        "cores": len(os.sched_getaffinity(0)),
        "processor": processor[0] if processor else platform.machine(),
        "tensorflow": version("tensorflow"),
    }
    results = read() | {row: {"row": row, **measured, **machine}}
    with replacing(RESULTS) as draft:
        lines = (json.dumps(_rounded(results[name])) + "\n" for name in sorted(results))
        draft.write_text("".join(lines), "utf-8")


def _rounded(result: dict[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(result), parse_float=lambda text: round(float(text), 4))
