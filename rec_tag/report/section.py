"""Parts of the HTML report, and axes to plot on."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from rec_tag.lazy import matplotlib_figure, pyplot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WORST = 15  # How many mistakes are shown.


@dataclass(frozen=True)
class Section:
    """A heading of the report, with a note, a table and a plot under it."""

    title: str
    note: str = ""
    table: pd.DataFrame | None = None
    image: str | None = None  # From `drawn`.
    log: str = ""  # Lines that are shown as a terminal would, in a box that scrolls.
    shaded: bool = False  # Whether each count is coloured by its share of its row.


def new_axes() -> Axes:
    return pyplot.subplots()[1]


def drawn(draw: Callable[[Axes], object]) -> str:
    """What `draw` puts on matplotlib's axes, as a data URI. pyplot would keep the figure alive."""
    figure, svg = matplotlib_figure.Figure((7, 3.6), layout="constrained"), io.BytesIO()
    draw(figure.subplots())
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def excerpt(text: str, length: int = 200) -> str:
    """The start of `text`, on one line."""
    text = " ".join(text[: 4 * length].split())
    return text if len(text) <= length else f"{text[:length]}…"
