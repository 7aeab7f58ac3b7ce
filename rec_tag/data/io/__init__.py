"""Bytes to tables, and tables to files."""
