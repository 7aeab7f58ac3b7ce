"""`--preset fast` beside the default and the peers: the page's tables, and the README's plot."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.results import Result

FAST = "--preset fast"
_LIBRARY_MODELS = ("ovr_svm", "svm")  # Ours, which a peer's library trains.
_DEFAULTS = ("tagger", "classifier")


class Point(NamedTuple):
    name: str
    rate: float
    quality: float
    is_ours: bool


def entrants(rows: list[Result]) -> list[Result]:
    """Of one set's `train` and `peer` rows, those that race."""

    def races(result: Result) -> bool:
        _, kind, model = result["row"].split(maxsplit=2)
        return kind == "peer" or FAST in model or model in (*_DEFAULTS, *_LIBRARY_MODELS)

    return [result for result in rows if races(result) and "run" in result]


def race_lines(rows: list[Result]) -> list[Result]:
    """Each peer gets `ratios`: the fast preset's training time and rate, over its own."""
    fast = next((result for result in rows if FAST in result["row"]), None)

    def ratios(peer: Result) -> tuple[float, float] | None:
        if fast is None or " peer " not in peer["row"] or peer["run"] != fast["run"]:
            return None
        return fast["seconds"] / peer["seconds"], fast["throughput"] / peer["throughput"]

    return [result | {"ratios": ratios(result)} for result in rows]


def draw(panels: dict[tuple[str, str], list[Point]], path: Path) -> None:
    """A panel for each (title, metric)."""
    from matplotlib import pyplot

    with pyplot.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9}):
        figure, axes = pyplot.subplots(1, len(panels), figsize=(11, 3.3), layout="constrained")
        for ax, ((title, metric), points) in zip(axes, panels.items(), strict=True):
            for name, rate, quality, is_ours in points:
                colour = "tab:blue" if is_ours else "dimgrey"
                ax.plot(rate, quality, "o" if is_ours else "s", color=colour)
                place = {"xytext": (0, 6), "textcoords": "offset points", "ha": "center"}
                ax.annotate(name, (rate, quality), color=colour, **place)
            ax.set(title=title, xlabel="Rows a second", ylabel=metric, xscale="log")
            ax.margins(0.2)
        figure.savefig(path, metadata={"Date": None})
