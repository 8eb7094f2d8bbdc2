"""Measures workflows: datasets, scorers, experiments and their reports."""
