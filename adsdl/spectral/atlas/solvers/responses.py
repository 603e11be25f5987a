"""Charge, spin and current responses of solids: Im χ(ω) for ω > 0."""

from typing import Any

import numpy as np
from numpy.random import Generator

from adsdl.engine.arrays import Array
from adsdl.spectral.atlas.solvers.tools import (
    UP,
    ZERO,
    Solved,
    W,
    bethe,
    between,
    broadened,
    density_of,
    fermi,
    histogram,
    lattice,
    momenta,
    one_of,
    retarded,
    sometimes,
)


def oscillator(omega: Array, frequency: float, damping: float) -> Array:
    """A damped mode of unit strength, which is also Breit and Wigner's resonance."""
    return damping * omega / ((omega**2 - frequency**2) ** 2 + (damping * omega) ** 2)


def _odd(density: Array) -> Solved:
    return W[ZERO + 1 :], np.maximum(density - density[::-1], 0)[ZERO + 1 :]


def electron_gas(rng: Generator) -> Solved:
    """Lindhard's function in three, two or one dimensions, screened in the RPA; k_F = E_F = 1."""
    q, z = between(rng, 0.3, 3), UP + 1j * between(rng, 0.01, 0.4)

    def half(nu: Any) -> Any:
        logarithm = np.log(nu + 1) - np.log(nu - 1)
        forms = {3: (1 - nu**2) * logarithm / 4 + nu / 2, 2: bethe(nu) / 2, 1: logarithm / 2}
        return forms[dimensions]

    dimensions = one_of(rng, [3, 3, 3, 2, 2, 1])
    free = (half(z / (2 * q) - q / 2) - half(z / (2 * q) + q / 2)) / q
    coulomb = 0.66 * between(rng, 1, 10) / q ** (dimensions - 1)
    interaction = one_of(rng, [coulomb, coulomb, coulomb, 0, rng.uniform(0.2, 0.95) / free[0].real])
    return UP, density_of(free / (1 - interaction * free))


def lattice_response(rng: Generator) -> Solved:
    """The RPA spin or charge response of a square lattice, local or at one momentum."""
    (x, y), hop = momenta(2, 260), sometimes(rng, rng.uniform(0, 0.35))
    level, temperature = sometimes(rng, rng.uniform(0, 0.5), 0.8), between(rng, 0.01, 0.12)
    qx = np.pi * one_of(rng, [1, rng.uniform(0.15, 1)])
    shifts = (0, 0), (qx, qx * one_of(rng, [1, 1, 0, rng.random()]))
    cosines = [(np.cos(x + dx), np.cos(y + dy)) for dx, dy in shifts]
    before, after = (level - (cx + cy) / 2 + hop * cx * cy for cx, cy in cosines)
    if rng.random() < 0.15:
        after = rng.permutation(after.ravel()).reshape(after.shape)
    pairs = histogram(after - before, fermi(before, temperature) - fermi(after, temperature))
    free = retarded(broadened(pairs, rng, 0.015, 0.12))
    stoner = one_of(rng, [0, rng.uniform(0.3, 0.97), rng.uniform(0.3, 0.97), -between(rng, 0.3, 5)])
    return _odd(density_of(free / (1 - stoner * free / free[ZERO].real)))


def magnons(rng: Generator) -> Solved:
    """A damped magnon of a square antiferromagnet, with the two-magnon continuum above it."""
    (x, y), anisotropy = momenta(2, 260), 1 + sometimes(rng, between(rng, 0.005, 0.3))
    qx, qy = np.pi * rng.uniform(0.1, 1), np.pi * one_of(rng, [0, 1, rng.random()])
    first, second = ((np.cos(x + dx) + np.cos(y + dy)) / 2 for dx, dy in ((0, 0), (qx, qy)))
    one, other = (np.sqrt(anisotropy**2 - gamma**2) + 1e-3 for gamma in (first, second))
    coherence = (anisotropy**2 - first * second) / (one * other) - 1
    omega, continuum = _odd(broadened(histogram(one + other, np.abs(coherence)), rng, 0.015, 0.2))
    energy = np.sqrt(anisotropy**2 - (np.cos(qx) + np.cos(qy)) ** 2 / 4) + 0.02
    magnon = oscillator(omega, energy, energy * between(rng, 0.04, 0.8))
    return omega, continuum / continuum.sum() + sometimes(
        rng, between(rng, 0.3, 10), 0.8
    ) * magnon / magnon.sum()


def spinons(rng: Generator) -> Solved:
    """Müller's two-spinon continuum, with the edge exponents of the XXZ chain."""
    q, power = np.pi * rng.uniform(0.3, 1), one_of(rng, [0.5, 0.5, rng.uniform(0, 0.7)])
    gap = sometimes(rng, between(rng, 0.05, 0.5), 0.3)
    lower, upper = np.hypot(np.sin(q), gap), np.hypot(2 * np.sin(q / 2), gap)
    omega = lower + (upper - lower) * np.sin(angles := np.linspace(0, np.pi / 2, 20_002)[1:-1]) ** 2
    top = one_of(rng, [0.5 - power, 0.5 - power, -0.5])
    weights = np.sin(2 * angles) / (omega**2 - lower**2) ** power / (upper**2 - omega**2) ** top
    return _odd(broadened(histogram(omega, weights), rng, 0.01, 0.2))


def modes(rng: Generator) -> Solved:
    """A damped or overdamped mode, alone or beside a continuum that starts at a threshold."""
    mode, start = oscillator(UP, 1, between(rng, 0.05, 4)), rng.uniform(0, 2.5)
    above = np.maximum(UP - start, 0) / between(rng, 0.5, 3)
    fall = one_of(rng, [np.exp(-above), np.exp(-(above**2)), 1 / (1 + above**2) ** 2])
    continuum = sometimes(rng, between(rng, 0.2, 3), 0.8) * above ** one_of(rng, [0.5, 1, 2]) * fall
    return UP, mode / np.trapezoid(mode, UP) + continuum


def optics(rng: Generator) -> Solved:
    """ωσ(ω): a Drude peak whose rate may grow with ω, and mid-infrared or gapped bands."""
    rate, x = between(rng, 0.02, 0.8), UP / between(rng, 0.3, 2)
    rates = rate + sometimes(rng, between(rng, 0.1, 2), 0.3) * x ** one_of(rng, [1, 2]) / (1 + x**2)
    sigma = sometimes(rng, between(rng, 0.15, 3), 0.9) * rates / (UP**2 + rates**2)
    for centre in [1.0, rng.uniform(1.6, 4)][: one_of(rng, [1, 1, 2])]:
        width = between(rng, 0.12, 0.7) * centre**0.5
        below, above, past = (
            (UP - centre) / width,
            (UP + centre) / width,
            np.maximum(UP - centre, 0) / width,
        )
        band = one_of(
            rng,
            [
                UP * oscillator(UP, centre, 2 * width),
                UP * oscillator(UP, centre, 2 * width),
                1 / (1 + below**2) + 1 / (1 + above**2),
                np.exp(-(below**2) / 2) + np.exp(-(above**2) / 2),
                past ** one_of(rng, [0.5, 0.01]) * np.exp(-past / 2),
            ],
        )
        sigma += between(rng, 0.5, 4) * band / np.trapezoid(band, UP)
    top = between(rng, 1.5, 10) * centre
    cutoff = one_of(rng, [1, 1 / (1 + (UP / top) ** 6), np.exp(-((UP / top) ** 2)), top > UP])
    return UP, UP * sigma * cutoff


def absorption(rng: Generator) -> Solved:
    """Transitions across a gap into a band, where an attraction may bind an exciton."""
    band, gap = between(rng, 0.3, 1.5), rng.uniform(0.3, 2)
    free = lattice(rng)((W - gap - band + 1j * band * between(rng, 0.01, 0.15)) / band)
    return _odd(density_of(free / (1 + sometimes(rng, rng.uniform(0.2, 1.2), 0.7) * free)))


def phonons(rng: Generator) -> Solved:
    """The density of states of an acoustic branch, and perhaps an optical one, of two masses."""
    bond = (
        sum(map(np.cos, momenta(3, 50))) / 3 if rng.random() < 0.7 else np.cos(momenta(1, 9999)[0])
    )
    ratio = between(rng, 1, 6)
    split = np.sqrt((1 - 1 / ratio) ** 2 + 4 * bond**2 / ratio)
    branches = np.sqrt(np.abs([1 + 1 / ratio - split, 1 + 1 / ratio + split]))
    softer = branches[: one_of(rng, [1, 2, 2])] * rng.uniform(0.5, 1)
    return _odd(broadened(histogram(branches[: len(softer)]) + histogram(softer), rng, 0.015, 0.15))
