"""Sums of poles, and all else that makes use of very precise data."""
