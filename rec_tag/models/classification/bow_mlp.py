"""A feed-forward net on the bag of words."""

from __future__ import annotations

from pydantic import PositiveInt

from rec_tag import text
from rec_tag.lazy import keras
from rec_tag.models.classification.token_nets import RegularisedNet
from rec_tag.models.documents.bags import BagOptions
from rec_tag.models.documents.base import Sizes
from rec_tag.options import option
from rec_tag.registry import register
from rec_tag.tasks.documents.corpus import Corpus


@register("bow_mlp", task="classification")
class BowMlp(BagOptions, RegularisedNet):
    """A feed-forward net on tf-idf of word n-grams.

    A multilayer perceptron with dropout: Srivastava et al. (2014), Dropout: A Simple Way to
    Prevent Neural Networks from Overfitting.
    """

    layers: tuple[PositiveInt, ...] = option(
        (64,), "the hidden layers' sizes", search=[(32,), (256,)], min_length=1
    )
    dropout: float = option(
        0.5, "the share of each hidden layer that is dropped", search=(0.1, 0.8), ge=0, lt=1
    )
    max_terms: int = 50_000

    def featurizer(self, train: Corpus) -> text.BagOfTerms:
        return self.fit_bag(train)[0]

    def needs_shared_terms(self) -> bool:
        return not self.keep_single_terms

    def build(self, sizes: Sizes) -> keras.Model:
        hidden = terms = keras.Input((sizes.features.size,), sparse=True, name="terms")
        for units in self.layers:
            hidden = keras.layers.Dense(units, activation="relu")(hidden)
            hidden = keras.layers.Dropout(self.dropout)(hidden)
        return keras.Model(terms, sizes.output()(hidden), name="bow_mlp")
