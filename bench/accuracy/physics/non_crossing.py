"""The Anderson impurity and the Hubbard model in the non-crossing approximation (NCA)."""

import numpy as np
from scipy.special import expit

from bench.accuracy.physics.tools import convolve, hilbert, log_uniform, resolved, semicircle

_OMEGA = np.linspace(-8, 8, 2001)  # in half bandwidths
_ITERATIONS = 50
_DEGENERACY = np.array([1, 2, 1])  # of the empty, singly and doubly occupied site


def nca_impurity(rng):
    """A Kondo or mixed-valence impurity in a flat band with soft edges."""
    repulsion, edge = rng.uniform(0.6, 3), rng.uniform(1, 2.5)
    width = repulsion * log_uniform(rng, 0.05, 0.25)
    level = -repulsion * rng.choice([0.5, rng.uniform(0.1, 0.9)], p=[0.3, 0.7])
    bath = width / np.pi * expit(8 * (edge - np.abs(_OMEGA)))
    return resolved(_OMEGA, _solve(level, repulsion, log_uniform(rng, 0.025, 0.1), lambda _: bath))


def nca_hubbard(rng):
    """Dynamical mean-field theory on the Bethe lattice: a metal, a doped one or an insulator."""
    return resolved(_OMEGA, _bethe_lattice(rng))


def nca_self_energy(rng):
    """−Im Σ / π of the same solutions, by Dyson's equation slightly above the real axis."""
    eta = 0.05
    green = hilbert(_OMEGA, _bethe_lattice(rng), eta)
    rho = ((green / 4 + 1 / green).imag - eta) / np.pi
    return resolved(_OMEGA, rho * expit(4 * (5 - np.abs(_OMEGA))))


def _bethe_lattice(rng):
    phase = rng.choice(["metal", "doped", "insulator"])
    repulsion = rng.uniform(*{"metal": (1, 1.8), "doped": (2, 4), "insulator": (2.4, 4)}[phase])
    level = -repulsion / 2
    if phase == "doped":
        level += rng.choice([-1, 1]) * (repulsion / 2 - rng.uniform(0, 0.6))
    return _solve(level, repulsion, log_uniform(rng, 0.02, 0.1), lambda rho: rho / 4)


def _solve(level, repulsion, temperature, hybridisation):
    """The electron's spectrum, in a bath that is the function `hybridisation` of that spectrum.

    Each pseudo-particle's spectrum A and its occupied part e^(−βω) A are carried as their sum,
    which never overflows. The lowest pseudo-particle is held at ω = T.
    """
    omega, step = _OMEGA, _OMEGA[1] - _OMEGA[0]
    fermi = expit(-omega / temperature)
    energies = np.array([0, level, 2 * level + repulsion])[:, None]
    pinned = np.searchsorted(omega, temperature)
    rho, rates = semicircle(omega, 1), np.tile(0.1 * semicircle(omega - 1, 2), (3, 1))
    for _ in range(_ITERATIONS):
        total = rates + step / 2  # An insulator's lowest line would fall between grid points.
        poles = energies + np.array([hilbert(omega, rate * (1 - fermi)) for rate in total])
        both = total / np.abs(omega - omega[pinned] + poles[:, pinned].real.min() - poles) ** 2
        both /= step * (both @ (1 - fermi))[:, None]
        free, taken = both * (1 - fermi), both * fermi
        new = sum(
            convolve(omega, taken[n, ::-1], free[n + 1])
            + convolve(omega, free[n, ::-1], taken[n + 1])
            for n in (0, 1)
        )
        rho = (rho + np.maximum(new, 0) / (step * _DEGENERACY @ taken.sum(axis=1))) / 2
        bath = hybridisation(rho)
        filled, vacant = bath * fermi, bath * (1 - fermi)
        down = _with_bath(free[:2], vacant) + _with_bath(taken[:2], filled)
        up = _with_bath(free[1:], filled[::-1]) + _with_bath(taken[1:], vacant[::-1])
        rates = (rates + np.maximum([2 * up[0], down[0] + up[1], 2 * down[1]], 0)) / 2
    # Beyond both the atomic levels and the bath, the weight comes from the added width alone.
    low, high = min(level, -0.5) - 2, max(level + repulsion, 0.5) + 2
    rho *= expit(5 * (omega - low)) * expit(5 * (high - omega))
    return rho / (step * rho.sum())


def _with_bath(rows, bath):
    return convolve(_OMEGA, rows, bath[None])
