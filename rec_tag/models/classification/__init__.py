"""Models that give a text one class."""
