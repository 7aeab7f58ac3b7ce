"""Models that rank news for a reader."""
