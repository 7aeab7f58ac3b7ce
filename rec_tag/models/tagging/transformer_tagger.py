"""A fine-tuned encoder with a sigmoid for each tag."""

from __future__ import annotations

from rec_tag import encoders
from rec_tag.encoders.defaults import MINI_LM
from rec_tag.lazy import keras, tf
from rec_tag.models.documents.fine_tuning import FineTunedNet, FineTunedScorer
from rec_tag.models.tagging.base import SigmoidNet
from rec_tag.registry import register
from rec_tag.tasks.tagging.recipe import Ranking, TagScorer, top_tags


class TransformerTagScorer(FineTunedScorer, TagScorer):
    def rank(self, texts: tf.Tensor, k: int) -> Ranking:
        return top_tags(self.logits(texts), k)


@register("transformer_tagger", task="tagging")
class TransformerTagger(FineTunedNet, SigmoidNet):
    """A pretrained encoder, fine-tuned with one sigmoid per tag.

    References:
        Devlin, Chang, Lee and Toutanova (2019), BERT: Pre-training of Deep Bidirectional
        Transformers for Language Understanding. Kumar et al. (2022), Fine-Tuning can Distort
        Pretrained Features and Underperform Out-of-Distribution, for training the head first.
    """

    english_encoder = MINI_LM

    def scorer(self, net: keras.Model, features: encoders.LowerLayers) -> TransformerTagScorer:
        return TransformerTagScorer(net, features)
