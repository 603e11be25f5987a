"""Spectra solved from physical models, by other methods than those that made the atlas.

A solver is `f(rng) -> (omega, rho)`, and draws its own parameters. Its spectrum is the straight
lines between those points, and zero beyond them.
"""
