"""Numerical machinery with no physics in it: kernels, optimisers and ensembles."""
