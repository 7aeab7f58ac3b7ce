"""Models that rank news for a user."""
