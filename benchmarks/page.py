"""The benchmark pages and the README's plot, from the templates and each task's results."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jinja2

from benchmarks import races, results
from benchmarks.clicks.tables import replay_lines
from benchmarks.results import Result
from benchmarks.standard import standard_lines
from rec_tag.report.comparison import Comparison

DOCS = results.HERE.parent / "docs"
PAGES = {"page.md.j2": "benchmarks.md", "by_model.md.j2": "benchmarks-by-model.md"}


def render() -> dict[Path, str]:
    """Each page's Markdown."""
    found = {task: results.read(task) for task in results.TASKS}
    given = {
        "machine": next(iter(found["clicks"].values())),
        "sections": _sections,
        "races": races.tables(found),
        "standard": standard_lines(found),
        "not_run": [row for task in found for row in results.rows(task) if row not in found[task]],
    }
    return {DOCS / page: TEMPLATES.get_template(name).render(given) for name, page in PAGES.items()}


def write() -> None:
    for path, text in render().items():
        path.write_text(text, "utf-8")
    races.draw({task: results.read(task) for task in results.TASKS}, DOCS / "quality-and-speed.svg")


def _sections(name: str) -> str:
    """The tasks' templates of this name, one after the other."""
    tasks = [task for task in results.TASKS if (results.HERE / task / f"{name}.md.j2").exists()]
    return "\n\n".join(_section(task, name).strip() for task in tasks)


def _section(task: str, name: str) -> str:
    """A task's template sees only that task's results."""
    found, rows = results.read(task), results.rows(task)

    def of(prefix: str, *kinds: str) -> list[Result]:
        """The results of the rows that start with `prefix`, in the order of rows.txt."""
        chosen = (row for row in rows if row in found and row.startswith(prefix))
        return [found[row] for row in chosen if row.split()[1] in (kinds or ("train", "peer"))]

    return TEMPLATES.get_template(f"{task}/{name}.md.j2").render(results=found, of=of)


def _figures(rows: list[Result], *metrics: str, sets: bool = False) -> str:
    header = ["Model", *metrics, "Training, s", "Rows a second", "Peak GB", "Size, MB", "Cores"]
    rows = [row for row in rows if not races.is_entrant(row)]  # The first page has those.
    lines = [
        [
            _model_name(row),
            *(_score((row | row["metrics"]).get(name)) for name in metrics),
            f"{row['seconds']:,.0f}",
            f"{row['throughput']:,.0f}",
            f"{row['gigabytes']:.1f}" if "gigabytes" in row else "-",
            f"{row['size']:,.0f}",
            row["cores"],
        ]
        for row in rows
    ]
    if sets:
        header = ["Set", *header]
        lines = [[_set(row), *line] for row, line in zip(rows, lines, strict=True)]
    return _table(header, lines)


def _comparison(result: Result, *metrics: str) -> str:
    """The table of a `compare` row. The first metric is the one that the models were tested on."""
    table = Comparison(result["table"])
    table.attrs.update(metric=metrics[0], headline=metrics)
    summary = table.summary()
    return _table(list(summary), summary.to_numpy().tolist())


def _table(header: list[str], lines: Iterable[list[Any]]) -> str:
    cells = [header, ["---"] * len(header), *lines]
    if len(cells) == 2:
        return "Not run."
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in cells)


def _set(result: Result) -> str:
    return result["row"].split()[0].rpartition("/")[2]


def _model_name(result: Result) -> str:
    _, kind, arguments = result["row"].split(maxsplit=2)
    mark = " †" if result.get("format") == 1 else ""
    return f"{result['versions']} ({arguments})" if kind == "peer" else f"`{arguments}`{mark}"


def _seconds(value: float | None) -> str:
    return "-" if value is None else f"{value:.{0 if value >= 10 else 1 if value >= 1 else 3}f}"


def _score(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}".removeprefix("0")


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(results.HERE), trim_blocks=True, keep_trailing_newline=True
)
TEMPLATES.filters |= {"score": _score, "model_name": _model_name, "seconds": _seconds}
TEMPLATES.globals |= {"figures": _figures, "comparison": _comparison, "table": _table}
TEMPLATES.globals["replay_lines"] = replay_lines
