"""Retrievers propose tags for a text, and give the reranker features for them."""

from rec_tag.models.tagging.tagger.retrievers import associations, centroids, label_match, ridge
from rec_tag.models.tagging.tagger.retrievers.base import Retriever

RETRIEVERS: list[type[Retriever]] = [
    associations.TermAssociations,
    label_match.LabelMatch,
    centroids.TagCentroids,
    ridge.Ridge,
]
