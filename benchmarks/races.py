"""`--preset fast` beside the default and the peers: the page's tables, and the README's plot."""

from pathlib import Path
from typing import NamedTuple

from matplotlib import pyplot

from benchmarks.results import Result

Found = dict[str, dict[str, Result]]  # By task, and then by row.

FAST = "--preset fast"
SETS = {
    "tagging/cooking": "precision@1",
    "tagging/library": "precision@1",
    "classification/20ng": "accuracy",
    "classification/sst2": "accuracy",
}
_OURS = {"tagger": "default", "classifier": "default", "ovr_svm": "ovr_svm", "svm": "svm"}
_NDCG = "catalogue_ndcg@10"


class Point(NamedTuple):
    name: str
    rate: float
    quality: float
    is_ours: bool


def is_entrant(result: Result) -> bool:
    """The peers, the default, the fast preset and our own SVM, if their run is known."""
    name, kind, *arguments = result["row"].split()
    model = " ".join(arguments)
    is_ours = kind == "train" and (FAST in model or model in _OURS)
    return name in SETS and "run" in result and (is_ours or kind == "peer")


def tables(found: Found) -> list[tuple[str, str, list[Result]]]:
    """Each set's name, metric and lines, best first."""
    return [
        (name.partition("/")[2], SETS[name], race_lines(_entrants(found, name))) for name in SETS
    ]


def race_lines(rows: list[Result]) -> list[Result]:
    """Each peer gets `ratios`: the fast preset's training time and rate, over its own."""
    fast = next((result for result in rows if FAST in result["row"]), None)

    def ratios(peer: Result) -> tuple[float, float] | None:
        if fast is None or " peer " not in peer["row"] or peer["run"] != fast["run"]:
            return None
        return fast["seconds"] / peer["seconds"], fast["throughput"] / peer["throughput"]

    return [result | {"ratios": ratios(result)} for result in rows]


def draw(found: Found, path: Path) -> None:
    """Quality against rows a second, with a panel for each task."""
    panels = {
        ("Recommending: Amazon Beauty", "nDCG@10"): _click_points(found["clicks"]),
        ("Tags: Cooking Stack Exchange", "Precision@1"): _points(found, "tagging/cooking"),
        ("Classes: SST-2", "Accuracy"): _points(found, "classification/sst2"),
    }
    with pyplot.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        figure, axes = pyplot.subplots(1, len(panels), figsize=(11, 3.3), layout="constrained")
        for ax, ((title, metric), points) in zip(axes, panels.items(), strict=True):
            for name, rate, quality, is_ours in points:
                colour = "tab:blue" if is_ours else "dimgrey"
                ax.plot(rate, quality, "o" if is_ours else "s", color=colour)
                offset = (-12, 6) if name == "default" else (5, -3)  # It may be right beside fast.
                ax.annotate(name, (rate, quality), offset, textcoords="offset points", color=colour)
            ax.set(title=title, xlabel="Rows a second", ylabel=metric, xscale="log", xlim=(20, 6e5))
            ax.margins(y=0.15)
        figure.savefig(path, metadata={"Date": None})


def _entrants(found: Found, name: str) -> list[Result]:
    rows = [each for row, each in found[name.partition("/")[0]].items() if row.split()[0] == name]
    return sorted(filter(is_entrant, rows), key=lambda row: -row["metrics"][SETS[name]])


def _points(found: Found, name: str) -> list[Point]:
    points = []
    for result in _entrants(found, name):
        _, kind, model = result["row"].split(maxsplit=2)
        label = (
            result["versions"].split()[0].removesuffix("-numpy2")
            if kind == "peer"
            else _OURS.get(model, "fast")
        )
        if kind == "peer" or label in ("fast", "default"):
            quality = result["metrics"][SETS[name]]
            points.append(Point(label, result["throughput"], quality, kind != "peer"))
    return points


def _click_points(results: dict[str, Result]) -> list[Point]:
    points = []
    for row, result in results.items():
        if row.startswith("clicks/beauty calls"):
            quality = results[row.replace("calls", "replay")]["refreshed"][_NDCG]
            label = "fast" if FAST in row else "default"
            points.append(Point(label, result["users_a_second"], quality, True))
        elif row.startswith("clicks/beauty replay_peer") and "throughput" in result:
            label, quality = row.split()[2].upper(), result["metrics"][_NDCG]
            points.append(Point(label, result["throughput"], quality, False))
    return points
