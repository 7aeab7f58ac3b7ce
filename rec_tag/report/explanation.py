"""Why a model gave a result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rec_tag.contracts import Attribution
from rec_tag.report.html import render


class Explanation(pd.DataFrame):
    """For each `target` and its `score`, the `weight` of each `part`, highest first.

    A weight is how much lower the result is without that word or click. In a notebook, the text
    is drawn with the parts that speak for the target in green, and those against it in red.
    """

    _metadata = ["attributions"]  # noqa: RUF012  pandas's way to declare an attribute.

    @classmethod
    def of(cls, attributions: Sequence[Attribution]) -> Explanation:
        rows = [
            (attribution.target, attribution.score, part, weight)
            for attribution in attributions
            for part, weight in sorted(attribution.weights.items(), key=lambda pair: -pair[1])
        ]
        explanation = cls(rows, columns=["target", "score", "part", "weight"])
        explanation.attributions = tuple(attributions)
        return explanation

    def _repr_html_(self) -> str:
        return render("explanation.html", subjects=map(_subject, self.attributions))


def _subject(attribution: Attribution) -> dict[str, Any]:
    return {
        "target": attribution.target,
        "score": attribution.score,
        "pieces": [(text, attribution.weights.get(part, 0)) for text, part in attribution.pieces],
        "largest": max(map(abs, attribution.weights.values()), default=0),
    }
