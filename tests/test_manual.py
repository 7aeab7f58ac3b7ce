"""The manual's Python examples run as they stand."""

import re
from pathlib import Path

import pytest

from rec_tag import registry

PAGE = Path(__file__).parents[1] / "docs/python.md"
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_python_examples(example, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_entries", dict(registry._entries))
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    exec(example, names)
    assert "bilinear" in registry._entries or names["model"].metrics["auc"] > 0.7
