"""The one metric that ranks a comparison's models."""

from collections.abc import Iterable, Mapping
from typing import Any

from rec_tag.contracts import Metrics, Task


def shared_metric(task: Task, metrics: Metrics, options: Iterable[Mapping[str, Any]]) -> str:
    """The task's usual one, unless some model's `options` ask for another."""
    usual = task.metric_for(metrics)
    asked = (task.metric_for(metrics, each) for each in options)
    return next((metric for metric in asked if metric != usual), usual)
