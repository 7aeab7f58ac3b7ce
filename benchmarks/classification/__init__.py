"""Benchmarks of classifiers and encoders."""
