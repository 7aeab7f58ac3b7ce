"""The second half of retrieve-and-rerank, which `tagger` and the click models share.

`fusion` joins the retrievers' lists into candidates, and a net from `reranker` orders those.
"""
