"""A site's events and items in SQLite or PostgreSQL.

The modules in `__init__.pyi` are imported on first use, so that files are read without SQLAlchemy.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
