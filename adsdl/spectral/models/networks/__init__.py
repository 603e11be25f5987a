"""The representations of arXiv:2112.06206, fitted by Adam or by Gauss-Newton."""
