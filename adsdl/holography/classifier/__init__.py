"""The classifier of arXiv:2005.02636: an Euler network whose weights are B′(z)."""
