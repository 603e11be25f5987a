"""Positive semidefinite matrices of spectra, fitted jointly."""
