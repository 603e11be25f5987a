"""The families of geometries that a fit searches."""
