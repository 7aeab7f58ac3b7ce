"""Benchmarks of click models."""
