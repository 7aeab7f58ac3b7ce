"""What each task reads, learns from, measures and serves."""

from rec_tag.contracts import Task
from rec_tag.tasks.classification.task import ClassificationTask
from rec_tag.tasks.click.task import ClickTask
from rec_tag.tasks.tagging.task import TaggingTask

TASKS: dict[str, Task] = {
    task.name: task for task in (ClickTask(), TaggingTask(), ClassificationTask())
}
