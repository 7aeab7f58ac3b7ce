"""Templates. They escape every value, so users' text stays text."""

from functools import cache
from numbers import Integral, Real
from typing import Any

import jinja2

from rec_tag.redaction import printable


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rec_tag.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["cell"] = _cell
    return environment


def _cell(value: Any) -> str:
    if isinstance(value, Integral):
        return str(value)
    if isinstance(value, Real):
        return f"{value:.3f}".replace("nan", "-")
    return printable(str(value))
