"""Traces: the events of a run, and everything that is worked out from them."""
