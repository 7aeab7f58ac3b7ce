"""Retrievers propose tags for a text, and give the reranker features for them."""
