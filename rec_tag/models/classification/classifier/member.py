"""What a member of `classifier` is."""

from dataclasses import dataclass

from rec_tag.models.classification.classifier.embedding import EmbeddingFeatures
from rec_tag.models.classification.classifier.features import TermFeatures
from rec_tag.models.classification.solvers import Solver

type Features = TermFeatures | EmbeddingFeatures


@dataclass(frozen=True)
class Member:
    """A linear model of some features. Members that share features are saved as one map."""

    name: str  # Shown in the log. No two members have the same.
    features: Features
    solve: Solver
    default_weight: float = 0  # Its weight in the blend if there are too few rows to fit one.
