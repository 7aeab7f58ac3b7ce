"""Models that give a text several tags."""
