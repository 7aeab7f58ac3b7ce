"""The manual's commands and code run as they stand, and so do the notebooks."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rec_tag
from rec_tag import registry
from rec_tag.cli.main import main
from rec_tag.data.clicks.sample import click_sample
from rec_tag.data.text_samples import classification_sample, tagging_sample

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "notebooks/README.md"]
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))


def code_blocks(page, languages):
    """Each block's language and code, in the page's order."""
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


EXAMPLES = [code for _, code in code_blocks(ROOT / "docs/python.md", "python")]


def test_the_page_of_options_is_current(capsys):
    main(["models", "--options"])
    assert (ROOT / "docs/options.md").read_text("utf-8") == capsys.readouterr().out


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8").lower(), re.M)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(target), f"{file}#{anchor}"


@pytest.mark.slow
def test_the_readmes_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("log").mkdir()
    tables = *click_sample(), tagging_sample(300), tagging_sample(5), classification_sample(300)
    for name, table in zip(
        ["log/events", "log/items", "posts", "new", "reviews"], tables, strict=True
    ):
        table.to_csv(f"{name}.csv", index=False)
    # The install line makes .venv, and puts nothing on the PATH.
    Path(".venv").symlink_to(sys.prefix)
    monkeypatch.setenv("PATH", os.defpath)
    [commands] = (code for _, code in code_blocks(ROOT / "README.md", "sh") if "rec-tag" in code)
    subprocess.run(["bash", "-e", "-c", commands], check=True)
    assert len(Path("tags.jsonl").read_text().splitlines()) == 5

    [(_, example)] = code_blocks(ROOT / "README.md", "python")
    exec(example, {})
    assert rec_tag.load("saved_models/reviews").manifest.rows == 300


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_python_examples(example, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_entries", dict(registry._entries))
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    exec(example, names)
    model = names["model"]
    assert model.metrics[model.metric] > 0.6


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.essential] * (page.stem == "live-site"))
        for page in TUTORIALS
    ],
    ids=lambda page: page.stem,
)
def test_a_tutorial_runs_from_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "__main__"}
    for language, code in code_blocks(page, "bash|python"):
        if language == "bash":
            subprocess.run(["bash", "-e", "-o", "pipefail", "-c", code], check=True)
        else:
            exec(code, names)
    assert list(tmp_path.rglob("saved_model.pb")) or "model" in names


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.stem)
def test_a_notebook_runs_from_top_to_bottom(path, tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbformat.write(nbclient.execute(notebook, cwd=tmp_path), tmp_path / path.name)
    drawn = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert all(any(kind in data for data in drawn) for kind in ("image/png", "text/html"))
