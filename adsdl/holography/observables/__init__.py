"""What can be computed from a geometry, each with its derivative."""
