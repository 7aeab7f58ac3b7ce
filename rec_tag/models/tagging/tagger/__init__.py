"""`tagger`: the best default for tags."""
