"""What the tagging and classification models inherit."""
