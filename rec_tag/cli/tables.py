"""Results as aligned text."""

from collections.abc import Mapping, Sequence


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first column is set to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
        for name, *cells in rows
    )


def metrics_table(
    title: str, results: Mapping[str, Mapping[str, float]], names: Sequence[str]
) -> str:
    """A row for each metric in `names`, and a column for each model or baseline."""
    rows = [[name, *(_number(metrics[name]) for metrics in results.values())] for name in names]
    return table([[title, *results], *rows])


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"
