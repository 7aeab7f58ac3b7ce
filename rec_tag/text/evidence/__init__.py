"""Cheap scorers that propose tags for a text and describe them, for a reranker to judge."""
