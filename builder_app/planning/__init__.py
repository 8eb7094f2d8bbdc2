"""Graphs that a model selects, writes or edits: during a run, or for a person at the canvas."""
