"""Small towers, made apart from both the model and the benchmark's mocks."""

import numpy as np

from adsdl import Correlator

ENERGIES = 0.45 + 0.4 * np.arange(20) ** 0.9
T = np.arange(1.0, 21)


def overlaps(operators, seed=0, is_complex=False):
    z = np.random.default_rng(seed).normal(size=(2, len(ENERGIES), operators))
    return z[0] + 1j * z[1] if is_complex else z[0]


def exact(t=T, z=None, sources=None, period=None, image=1, energies=ENERGIES):
    curves = np.exp(-np.outer(t, energies))
    if period:
        curves += image * np.exp(-np.outer(period - t, energies))
    if z is None:
        return curves @ (1 + 0.5 * np.sin(np.arange(len(energies))))
    return np.einsum("tn,na,nb->tab", curves, z, (z if sources is None else sources).conj())


def samples_of(values, noise=1e-3, seed=0, count=300, sizes=None):
    """With noise that is correlated in time, and relative to the largest element."""
    rng, steps = np.random.default_rng(seed), np.arange(len(values))
    factor = np.linalg.cholesky(0.7 ** np.abs(steps[:, None] - steps))
    if sizes is None:
        sizes = np.abs(values).reshape(len(values), -1).max(axis=1)
    draws = np.einsum(
        "tu,psu...->pst...", sizes[:, None] * factor, rng.normal(size=(2, count, *values.shape))
    )
    return values + noise * count**0.5 * (
        draws[0] + 1j * draws[1] if np.iscomplexobj(values) else draws[0]
    )


def measured(values, t=T, **noise):
    return Correlator.from_samples(t, samples_of(values, **noise))


def pulls(levels, truth=ENERGIES):
    return (levels.energies - truth[: len(levels.energies)]) / levels.energy_errors
