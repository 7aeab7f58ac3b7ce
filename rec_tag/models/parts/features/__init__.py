"""Learning from the columns beside the text, which --features names."""
