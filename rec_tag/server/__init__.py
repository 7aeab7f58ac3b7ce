"""`rec-tag serve`: TF Serving's REST API and a live site's routes, on aiohttp.

The modules in `__init__.pyi` are imported on first use, so that `--help` needs no TensorFlow.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
