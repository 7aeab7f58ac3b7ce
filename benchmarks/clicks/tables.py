"""The page's tables of the replay."""

import re
from collections import defaultdict
from statistics import mean

from benchmarks.results import Result

METRICS = ("catalogue_recall@10", "catalogue_ndcg@10", "coverage@10")
PEERS = {"ease": "EASE", "als": "ALS", "sasrec": "SASRec"}


def replay_lines(results: list[Result]) -> list[dict]:
    """A line for each model and way of updating it, with the results of its seeds."""
    timings = [result for result in results if result["row"].split()[1] == "time_peer"]
    seeds = defaultdict(list)
    for result in results:
        _, kind, arguments = result["row"].split(maxsplit=2)
        if kind == "replay":
            name = re.sub(r" --(seed \S+|refresh-every \S+|items-only)", "", arguments)
            every = "".join(re.findall(r"--refresh-every (\S+)", arguments))
            ways = {"refreshed": f"counts every {every}", "items_only": "items only"}
            for way in filter(result.__contains__, ways):
                seeds[f"`{name}`", ways[way]].append(result | {"metrics": result[way]})
        elif kind == "replay_peer":
            seeds[_describe(result)].append(result | {"seconds": _fit_seconds(result, timings)})
    return [_line(*key, runs) for key, runs in seeds.items()]


def _line(model: str, updates: str, runs: list[Result]) -> dict:
    on_gpu = "gpu" in runs[0]
    seconds = [run["seconds"] for run in runs if run["seconds"]]
    return {
        "model": model,
        "updates": updates,
        "metrics": [mean(run["metrics"][name] for run in runs) for name in METRICS],
        "seeds": len(runs),
        "seconds": mean(seconds) if seconds else None,
        "estimated": on_gpu,
        "gigabytes": max(run["gigabytes"] for run in runs) if seconds and not on_gpu else None,
    }


def _describe(result: Result) -> tuple[str, str]:
    """A peer's name, and how it is updated."""
    name, settings = _parse(result)
    if name != "baseline":
        updates = f"refitted every {settings['refit']}" if "refit" in settings else "fitted once"
        return f"{PEERS[name]} ({result['versions']})", updates
    fallback = settings["fallback"]
    fixed = {"newest": ("Newest first", "items only"), "popular": ("Most popular", "fitted once")}
    return fixed.get(fallback, (f"Trending, half-life {fallback}", "counts every 1h"))


def _fit_seconds(result: Result, timings: list[Result]) -> float | None:
    """The CPU time of one fit. For a peer on a GPU it is scaled up from fewer epochs on the CPU."""
    if "gpu" not in result:
        return result["seconds"] / result["fits"] if result["fits"] else None
    name, settings = _parse(result)
    ignored = {"epochs": "", "seed": ""}
    for timing in timings:
        timed_name, timed = _parse(timing)
        if (timed_name, timed | ignored) == (name, settings | ignored):
            return timing["seconds"] * int(settings["epochs"]) / int(timed["epochs"])
    return None


def _parse(result: Result) -> tuple[str, dict[str, str]]:
    _, _, name, *settings = result["row"].split()
    return name, dict(setting.split("=") for setting in settings)
