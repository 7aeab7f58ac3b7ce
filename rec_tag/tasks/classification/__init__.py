"""One class a text."""
