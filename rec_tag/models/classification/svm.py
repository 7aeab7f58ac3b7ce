"""A linear support vector machine."""

from functools import partial

from rec_tag.models.classification import solvers
from rec_tag.models.classification.linear import LinearClassifier
from rec_tag.options import option
from rec_tag.registry import register


@register("svm", task="classification")
class Svm(LinearClassifier):
    """A linear SVM on tf-idf of word n-grams: the baseline to beat.

    Joachims (1998), Text Categorization with Support Vector Machines.
    """

    cost: float = option(
        1.0, "the SVM's C: higher fits the training data more closely", search=(0.03, 30.0), gt=0
    )

    def solver(self, seed: int) -> solvers.Solver:
        return partial(solvers.svm, cost=self.cost, seed=seed)
