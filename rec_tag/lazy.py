"""The libraries that are slow to import, imported on first use.

Tasks and model files take them from here, so that `--help` can read their options in an instant.
Submodules are reached as attributes, as in `sklearn.svm.LinearSVC`.
"""

import importlib
from typing import TYPE_CHECKING, Any

__all__ = ["keras", "matplotlib_figure", "pyplot", "sklearn", "tf"]


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__"):  # Introspection must not set off the import.
            raise AttributeError(attribute)
        return getattr(importlib.import_module(self._name), attribute)


if TYPE_CHECKING:
    import keras
    import sklearn
    import tensorflow as tf
    from matplotlib import figure as matplotlib_figure
    from matplotlib import pyplot
else:
    keras = _LazyModule("keras")
    matplotlib_figure = _LazyModule("matplotlib.figure")
    pyplot = _LazyModule("matplotlib.pyplot")
    sklearn = _LazyModule("sklearn")
    tf = _LazyModule("tensorflow")
