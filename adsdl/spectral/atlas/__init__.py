"""Spectra solved from physical models, which are the default fit's prior.

`python -m adsdl.spectral.atlas` solves them all and writes `atlas.npz`.
"""
