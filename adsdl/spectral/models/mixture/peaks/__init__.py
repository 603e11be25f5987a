"""Sums of simple peaks: their kinds, their fits, and the search for the best."""
