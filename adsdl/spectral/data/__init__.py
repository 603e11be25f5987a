"""Correlators, their noise, and the files that they come from."""
