"""The direct fit of a geometry to masses and decay constants."""
