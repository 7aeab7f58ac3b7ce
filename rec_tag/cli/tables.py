"""Results as aligned text."""

from collections.abc import Mapping, Sequence

from rec_tag.contracts import Metrics


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first column is set to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)]).rstrip()
        for name, *cells in rows
    )


def metrics_table(title: str, results: Mapping[str, Metrics], names: Sequence[str]) -> str:
    """A row for each metric in `names`, and a column for each model or baseline that has any."""
    shown = {model: metrics for model, metrics in results.items() if metrics.keys() & set(names)}
    rows = [[name, *(_number(metrics.get(name)) for metrics in shown.values())] for name in names]
    return table([[title, *shown], *rows])


def flat_metrics(metrics: Metrics, baselines: Mapping[str, Metrics]) -> dict[str, float]:
    """The object that --json prints. A baseline's keys look like `most_frequent_class/accuracy`."""
    return dict(metrics) | {
        f"{baseline.replace(' ', '_')}/{name}": value
        for baseline, results in baselines.items()
        for name, value in results.items()
    }


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"
