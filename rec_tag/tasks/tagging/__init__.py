"""Several tags a text."""
