"""Learn clicks, tags and classes from text."""
