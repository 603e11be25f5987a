"""A fitted geometry, its predictions, report and figure."""
