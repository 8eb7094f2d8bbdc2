"""Searches for a better form of a workflow, and tests what it finds on cases that it never saw."""
