"""What a threshold costs and gains: precision against coverage, for tags and for classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rec_tag.report.section import Section, drawn

COVERAGES = (1, 0.95, 0.9, 0.8, 0.7, 0.5, 0.25)  # A row of the table aims at each.
POINTS = 100  # Of the curve.


@dataclass(frozen=True)
class Answers:
    """Each text's best labels in order, whether or not the model keeps them."""

    scores: np.ndarray  # [N, K]. It is 0 where there is no label to give, as for a blank text.
    right: np.ndarray  # [N, K]
    true_labels: int  # How many all the texts have together.

    def measured(self, kept: np.ndarray) -> dict[str, float]:
        """The result of keeping the labels under a mask, [N, K]."""
        found = np.sum(self.right & kept)
        return {
            "coverage": kept.any(axis=1).mean(),
            "precision": found / kept.sum() if kept.any() else np.nan,
            "recall": found / max(self.true_labels, 1),
        }

    def at(self, threshold: float) -> dict[str, float]:
        return self.measured((self.scores >= threshold) & (self.scores > 0))

    def threshold_for(self, coverages: Any) -> np.ndarray:
        """The highest thresholds at which these shares of the texts get an answer."""
        return np.quantile(self.scores[:, 0], 1 - np.asarray(coverages), method="lower")


def threshold_section(answers: Answers, kept: np.ndarray, rule: str, label: str) -> Section:
    """`kept` [N, K] is the model's own choice, and `rule` says how it makes it.

    `label` is "tag" or "class".
    """
    own = answers.measured(kept)
    # Rounded first, so that a row holds for the threshold that it shows.
    shown = np.unique(np.floor(answers.threshold_for(COVERAGES).astype(float) * 1000) / 1000)
    rows = [{"threshold": f"{level:.3f}", **answers.at(level)} for level in shown]
    levels = np.unique(answers.threshold_for(np.linspace(1 / POINTS, 1, POINTS)))
    curve = pd.DataFrame([answers.at(level) for level in levels])

    def draw(ax: Any) -> None:
        ax.plot(curve["coverage"], curve["precision"], ".-", label="as the threshold moves")
        ax.plot(own["coverage"], own["precision"], "o", label="this model", clip_on=False)
        ax.set(xlabel="coverage", ylabel="precision", xlim=(0, 1.02))
        ax.grid(alpha=0.3)
        ax.legend()

    note = (
        f"{rule} Here {1 - own['coverage']:.1%} of the texts get no {label}. Coverage is the share "
        f"of the texts that get a {label}, and precision is the share of the answers that are "
        "right. To choose another point, train with --min-precision or --threshold."
    )
    table = pd.DataFrame([{"threshold": "this model's", **own}, *rows])
    return Section("Precision against coverage", note, table, drawn(draw))
