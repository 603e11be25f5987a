"""From data, a kernel and what is known beforehand to one compressed `Problem`."""
