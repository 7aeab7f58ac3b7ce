"""`classifier`: the best default for classes."""
