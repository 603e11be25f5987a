"""What the solvers share. Every grid here is even."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import fftconvolve

_NARROWEST = 0.015  # the least full width of a feature, as a share of the spectrum's extent
_NEGLIGIBLE = 1e-4  # the share of the weight that may lie beyond each end of a spectrum


def log_uniform(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def semicircle(omega, half_width):
    """The Bethe lattice's density of states."""
    return 2 / (np.pi * half_width) * np.sqrt(np.maximum(1 - (omega / half_width) ** 2, 0))


def convolve(omega, first, second):
    """∫ first(ε) second(ω − ε) dε, on a grid whose middle point is zero."""
    return fftconvolve(first, second, "same") * (omega[1] - omega[0])


def hilbert(omega, rho, eta=0.0):
    """∫ ρ(ε) / (ω + iη − ε) dε, with ρ constant on each cell."""
    edges = (np.arange(-len(omega), len(omega)) + 0.5) * (omega[1] - omega[0])
    return fftconvolve(rho, np.diff(np.log(edges + 1j * eta)), "same")


def histogram(omega, energies, weights=1.0):
    """The density of lines at `energies`, each shared between its two nearest grid points."""
    energies, weights = (np.ravel(a) for a in np.broadcast_arrays(energies, weights))
    step = omega[1] - omega[0]
    cell, share = np.divmod((energies - omega[0]) / step, 1)
    cells = np.concatenate([cell, cell + 1]).astype(int)
    parts = np.concatenate([weights * (1 - share), weights * share])
    return np.bincount(cells, parts, len(omega))[: len(omega)] / step


def support(omega, rho):
    """The slice of the grid that holds the weight. One that starts at ω = 0 keeps its start."""
    first, last = np.searchsorted(np.cumsum(rho) / rho.sum(), [_NEGLIGIBLE, 1 - _NEGLIGIBLE])
    return slice(0 if omega[0] == 0 else max(first - 1, 0), last + 2)


def resolved(omega, rho, times=1.0):
    """The spectrum blurred by a Gaussian `times` as wide as the narrowest feature allowed.

    A grid that starts at zero holds a response, which stays odd in ω.
    """
    rho = np.maximum(rho, 0)
    cells = times * _NARROWEST / 2.355 * len(omega[support(omega, rho)])
    whole = np.concatenate([-rho[:0:-1], [0], rho[1:]]) if omega[0] == 0 else rho
    blurred = gaussian_filter1d(whole, cells, mode="nearest", truncate=6)
    return omega, np.maximum(blurred[-len(omega) :], 0)
