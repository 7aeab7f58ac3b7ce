"""Searching for a model's best options within a given time."""

from rec_tag.tuning.tuning import tune

__all__ = ["tune"]
