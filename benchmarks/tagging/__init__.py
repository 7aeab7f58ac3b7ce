"""Benchmarks of tagging models."""
