"""Experiments that are too long to be tests. Each keeps what it has finished, and can be rerun."""
