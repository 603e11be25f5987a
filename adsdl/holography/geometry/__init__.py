"""A geometry, and the solver for its modes."""
