"""The side of a cluster that does the work: `wayline worker`."""
