import html
import re
import shutil
import subprocess

import pandas as pd
import pytest

import rec_tag
from rec_tag.testing.planted import planted

HOSTILE = "<script>document.title='run'</script><img src=x>$\\frac{$"
SECTIONS = {
    "rnn": [
        "Learning curves",
        "The replay by history length",
        "The age of the listed items",
        "Some lists",
        "By history length",
        "Unseen news",
    ],
    "ovr_svm": ["Precision against coverage", "By tag frequency", "Precision against recall"],
    "svm": ["Precision against coverage", "Every class", "Most confused pairs", "Confusion matrix"],
}


def hostile(task):
    """Test data with markup in its texts and labels, and with rows that a model gets wrong."""
    rows = planted(task).test
    if task == "click":
        return rows[0], rows[1].assign(title=rows[1]["title"] + HOSTILE)
    label = [HOSTILE] if task == "tagging" else HOSTILE
    return pd.concat([pd.DataFrame([{"text": f"{HOSTILE} rocket", "labels": label}] * 5), rows])


@pytest.fixture(scope="module", params=SECTIONS)
def report(request, trained, tmp_path_factory):
    model, path = trained(request.param), tmp_path_factory.mktemp("report") / "report.html"
    metrics = model.evaluate(hostile(model.task.name), report=path)
    return path, model, metrics


def test_it_shows_the_results_and_keeps_text_as_text(report):
    path, model, metrics = report
    page = path.read_text("utf-8")
    expected = ["The data as read", "Metrics", *SECTIONS[model.manifest.model], "Worst mistakes"]
    assert re.findall(r"<h[23]>([A-Z].*?)<", page) == expected
    assert f"{metrics[model.metric]:.3f} (" in page
    assert all(baseline in page for baseline in model.manifest.baselines)
    assert "<script" not in page and HOSTILE[:30] in html.unescape(page)
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_a_browser_finds_no_element_of_the_users(report, tmp_path):
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run"
    flags += " --disable-component-update --disable-sync --disable-quic --dump-dom"
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path}", report[0].as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "<title>Evaluating" in page and "&lt;script&gt;" in page
    assert "<script" not in page and '<img src="x"' not in page


@pytest.mark.slow
def test_training_and_comparing_write_reports(tmp_path):
    rows = planted("classification").train
    settings = {"epochs": 2, "verbose": False}
    model = rec_tag.fit("bow_mlp", rows, report=tmp_path / "a.html", refit=True, **settings)
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "Read 500 rows" in page and "Learning curves" in page
    assert f"{model.metrics['accuracy']:.3f} (" in page
    table = rec_tag.compare(["svm", "bow_mlp"], rows, report=tmp_path / "b.html", **settings)
    assert (tmp_path / "b.html").read_text("utf-8").count("Confusion matrix") == 2
    drawn = [label.get_text() for label in table.plot().get_yticklabels()]
    assert sorted(drawn) == sorted(table["model"]) and "<td>best</td>" in table._repr_html_()
