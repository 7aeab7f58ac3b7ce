"""The contracts that let nets, library learners and ensembles share one path.

A Task reads and splits data. A Recipe learns from it, through a Context that trains its Stages,
and returns a Scorer. The Task wraps the Scorer in a Service, which is what gets exported and
what `predict` and `evaluate` call.
"""

from rec_tag.contracts.recipe import (
    Arrays,
    Batch,
    Context,
    Monitor,
    Recipe,
    RowStep,
    Scorer,
    Split,
    Stage,
    TextEncoder,
)
from rec_tag.contracts.task import (
    Attribution,
    Contents,
    JoinedInput,
    Metadata,
    MetadataT,
    MetadataT_co,
    Metrics,
    Outcome,
    RecipeT,
    Score,
    ScorerT,
    Service,
    Task,
    TunedT,
    Validation,
)

__all__ = [
    "Arrays",
    "Attribution",
    "Batch",
    "Contents",
    "Context",
    "JoinedInput",
    "Metadata",
    "MetadataT",
    "MetadataT_co",
    "Metrics",
    "Monitor",
    "Outcome",
    "Recipe",
    "RecipeT",
    "RowStep",
    "Score",
    "Scorer",
    "ScorerT",
    "Service",
    "Split",
    "Stage",
    "Task",
    "TextEncoder",
    "TunedT",
    "Validation",
]
