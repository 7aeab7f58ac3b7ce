"""Benchmarks of serving and of the training loop."""
