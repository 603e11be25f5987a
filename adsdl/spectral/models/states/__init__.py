"""Discrete levels: their prior, the sum of their exponentials, and the search among its minima."""
