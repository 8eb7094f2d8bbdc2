"""Runs the Python of `code` nodes, and reads it without running it."""
