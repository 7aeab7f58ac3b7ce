"""What each task reads, learns from, measures and serves."""
