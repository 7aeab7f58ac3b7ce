"""The built-in models. Importing this package registers them all, without TensorFlow.

Each is a class whose fields are its options, and `fit`, `build` and `compare` take one in place of
a name:

    >>> rec_tag.fit(rec_tag.models.Rnn(cell="gru"), "log")

A model is one file, or a folder whose entry file is `model.py`. Only entry files are imported here,
so a folder's other files may import TensorFlow at the top. `__init__.pyi` lists them for IDEs.
"""

import importlib
import pkgutil

from rec_tag import registry
from rec_tag.models import classification, click, tagging

for _task in (click, tagging, classification):
    for _module in pkgutil.iter_modules(_task.__path__, f"{_task.__name__}."):
        importlib.import_module(_module.name + (".model" if _module.ispkg else ""))

_recipes = {entry.recipe.__name__: entry.recipe for entry in registry.entries() if entry.built_in}
globals().update(_recipes)
__all__ = sorted(_recipes)
