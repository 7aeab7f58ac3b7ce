"""Linear models on words, character n-grams and embeddings, blended by out-of-fold scores."""

from __future__ import annotations

from rec_tag.contracts import Context, Split
from rec_tag.models.terms import TermOptions
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.classification.recipe import ClassificationRecipe, ClassScorer
from rec_tag.tasks.documents.corpus import Corpus

# Twice MiniLM's cost, and as good on topics, but far better on sentiment.
E5_SMALL = "intfloat/e5-small-v2"


@register("classifier", task="classification")
class Classifier(TermOptions, ClassificationRecipe):
    """The best default: linear models on words, characters and an encoder's vectors, blended.

    The members are SVMs, naive Bayes, the SVM on log-count ratios of Wang and Manning (2012),
    kernel ridge regression, and the similarity between a text and each class's name.
    """

    encoder: str = option(E5_SMALL, "a BERT's hub name or folder, or none, which is much quicker")
    encoder_tokens: int = option(
        512, "the most tokens of a text that the encoder reads, in windows of 64", ge=3
    )
    keep_boilerplate: bool = option(
        False, "also read passages that recur whatever the class, such as greetings and signatures"
    )
    folds: int = option(5, "the most folds that decide how much each member counts", ge=2)
    refit: bool = True

    weighs_classes = True

    def fit(self, context: Context, split: Split[Corpus]) -> ClassScorer:
        from rec_tag.models.classification.classifier.training import train_classifier

        return train_classifier(self, context, split.train)
