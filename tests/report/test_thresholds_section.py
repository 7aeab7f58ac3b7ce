import html
import re

import numpy as np
import pandas as pd
import pytest

import rec_tag
from rec_tag.report.findings.thresholds import Answers, threshold_section
from rec_tag.testing.planted import planted


def test_each_row_is_what_its_threshold_gives():
    scores = np.array([[0.9, 0.6], [0.8, 0.1], [0.5, 0.4], [0, 0]])
    right = np.array([[1, 0], [1, 1], [0, 1], [0, 0]], bool)
    section = threshold_section(Answers(scores, right, 5), scores >= 0.55, "A rule.", "tag")
    table = section.table.set_index("threshold")
    assert table.loc["this model's"].tolist() == pytest.approx([2 / 4, 2 / 3, 2 / 5])
    assert table.loc["0.000"].tolist() == pytest.approx([3 / 4, 4 / 6, 4 / 5])
    assert table.loc["0.500"].tolist() == pytest.approx([3 / 4, 2 / 4, 2 / 5])
    assert table.loc["0.800"].tolist() == pytest.approx([2 / 4, 1, 2 / 5])
    assert "50.0% of the texts get no tag" in section.note


def test_trainings_report_has_the_threshold_and_the_late_warnings(tmp_path):
    rows = planted("classification").train
    valid = pd.concat([rows[:5], planted("classification").test])
    options = {"valid": valid, "threshold": 0.999, "report": tmp_path / "a.html", "verbose": False}
    model = rec_tag.fit("svm", rows.assign(labels=np.roll(rows["labels"], 1)), **options)
    page = html.unescape((tmp_path / "a.html").read_text("utf-8"))
    assert "threshold is 0.999" in page
    assert re.search(rf"this model's</td>\s*<td[^>]*>{model.metrics['coverage']:.3f}<", page)
    warnings = " ".join(re.findall("<li>(.*)</li>", page))
    assert "in the training data too" in warnings and "worse than the baseline" in warnings
