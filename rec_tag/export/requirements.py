"""The least that a model must reach on validation data to be saved."""

from collections.abc import Mapping, Sequence

from rec_tag.contracts import Task
from rec_tag.errors import OptionError, RequirementError
from rec_tag.options import suggest

type Requirements = str | Sequence[str] | Mapping[str, float] | None


def read_requirements(given: Requirements, task: Task) -> dict[str, float]:
    """The least value of each metric, from a mapping or from texts such as `auc=0.6,mrr=0.3`."""
    if isinstance(given, Mapping):
        pairs: list[tuple] = list(given.items())
    else:
        text = given if isinstance(given, str) else ",".join(given or ())
        pairs = [part.partition("=")[::2] for part in text.split(",") if part.strip()]
    required = {}
    for written, value in pairs:
        name = written.removesuffix(">").strip().lower()
        if name not in task.metrics:
            raise OptionError(
                f"--require: no metric is named {name!r}. {suggest(name, task.metrics)}"
            )
        try:
            required[name] = float(value)
        except ValueError:
            raise OptionError(f"--require needs a number, as in {name}=0.6.") from None
    return required


def check_requirements(metrics: Mapping[str, float], required: Mapping[str, float]) -> None:
    """Raise RequirementError unless every required metric was measured, and is high enough."""
    if absent := [name for name in required if name not in metrics]:
        given = f"It gives {', '.join(metrics)}" if metrics else "Give some with --valid"
        raise RequirementError(
            f"--require names {', '.join(absent)}, which the validation data doesn't give. "
            f"{given}. No model was saved."
        )
    short = [
        f"{name} is {metrics[name]:.4f}, below the required {least:g}"
        for name, least in required.items()
        if not metrics[name] >= least
    ]
    if short:
        raise RequirementError(f"On validation data {'; '.join(short)}. No model was saved.")
