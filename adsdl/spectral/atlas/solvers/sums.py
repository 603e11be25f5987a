"""A few simple peaks, perhaps beside a continuum: what people fit and mock spectra with."""

import numpy as np
from numpy.random import Generator

from adsdl.engine.arrays import Array
from adsdl.spectral.atlas.solvers.tools import UP, Solved, W, between, fermi, one_of, sometimes


def _peaks(rng: Generator, omega: Array, centres: Array) -> Array:
    """All of one family, from a semicircle through a Gaussian to a Lorentzian, and maybe skewed."""
    tails = one_of(rng, [1e-3, 1e-3, 1, 1, rng.uniform(0, 1), -rng.uniform(0.1, 2)])
    skew, total = sometimes(rng, 0.4), np.zeros(len(omega))
    for centre in centres:
        u = (omega - centre) / between(rng, 0.06, 0.5)
        u -= rng.uniform(-skew, skew) * (np.hypot(1, u) - 1)
        peak = np.maximum(1 + tails * u**2 / 2, 0) ** (-1 / tails)
        total += between(rng, 0.25, 1) * peak / np.trapezoid(peak, omega)
    return total


def _continuum(rng: Generator, omega: Array, start: float) -> Array:
    above = np.maximum(omega - start, 0)
    step = fermi(start - omega, between(rng, 0.03, 0.3))
    rise = one_of(rng, [step, np.sqrt(above / (above + between(rng, 0.2, 2)))])
    return between(rng, 0.2, 1.5) * rise * (1 + above) ** rng.uniform(-1.5, 1)


def simple_peaks(rng: Generator) -> Solved:
    centres = np.cumsum(rng.uniform(0.4, 1.6, one_of(rng, [1, 2, 2, 2, 3, 3, 3, 4])))
    rho = _peaks(rng, W, centres - centres[-1])
    if rng.random() < 0.15:
        rho += _continuum(rng, W, rng.uniform(0.3, 1.5)) * (between(rng, 2.5, 6) > W)
    return W, rho


def symmetric_peaks(rng: Generator) -> Solved:
    rho = _peaks(rng, W, np.cumsum(rng.uniform(0.5, 1.5, one_of(rng, [1, 1, 1, 2]))))
    rho += sometimes(rng, between(rng, 0.15, 1.5), 0.7) * _peaks(rng, W, np.zeros(1))
    return W, rho + rho[::-1]


def response_peaks(rng: Generator) -> Solved:
    centres = np.cumsum(rng.uniform(0.4, 1.4, one_of(rng, [1, 2, 2, 3, 3])))
    rho = _peaks(rng, UP, centres)
    if rng.random() < 0.3:
        rho += _continuum(rng, UP, centres[-1] + rng.uniform(0, 1.2))
    return UP, rho * np.tanh(UP / between(rng, 0.05, 3)) ** one_of(rng, [1, 1, 1, 2])
