"""Towers of mesons, measured or read from a file."""
