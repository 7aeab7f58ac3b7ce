"""The built-in models. Importing this package registers them all, without TensorFlow.

A model is one file, or a folder whose entry file is `model.py`. Only entry files are imported here,
so a folder's other files may import TensorFlow at the top.
"""

import importlib
import pkgutil

from rec_tag.models import classification, click, tagging

for _task in (click, tagging, classification):
    for _module in pkgutil.iter_modules(_task.__path__, f"{_task.__name__}."):
        importlib.import_module(_module.name + (".model" if _module.ispkg else ""))
