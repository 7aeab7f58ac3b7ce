"""What tagging and classification share."""
