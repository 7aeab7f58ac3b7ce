"""The checks that every model passes, ours and yours."""

from rec_tag.testing.suite import check_model

__all__ = ["check_model"]
