"""The engine: turns a template and its inputs into events, and does nothing else."""
