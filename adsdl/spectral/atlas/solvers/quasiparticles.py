"""Electrons that scatter, couple to phonons or pair, and the bands that they move in."""

import numpy as np
from numpy.random import Generator
from scipy.stats import poisson

from adsdl.engine.arrays import Array
from adsdl.spectral.atlas.solvers.tools import (
    STEP,
    ZERO,
    Solved,
    W,
    bethe,
    between,
    broadened,
    convolved,
    density_of,
    fermi,
    histogram,
    lattice,
    momenta,
    one_of,
    retarded,
    sometimes,
)


def _scattering(rng: Generator) -> Array:
    """−Im Σ/π that grows as ω² (Fermi liquid), |ω| (marginal) or a lower power, and then falls."""
    power, cutoff = one_of(rng, [2, 2, 2, 1, 1, rng.uniform(0.4, 1)]), between(rng, 0.5, 3)
    x = np.hypot(W, np.pi * between(rng, 0.003, 0.15)) / cutoff
    fall = one_of(
        rng,
        [np.exp(-(x**2)), 1 / (1 + x**4), 1 / (1 + x**2) ** 2, 1 / (1 + x**2), fermi(x - 1, 0.1)],
    )
    tilt = 1 + sometimes(rng, rng.uniform(0, 0.6), 0.3) * np.tanh(W / cutoff)
    return between(rng, 0.05, 1.5) * cutoff * x**power * fall * tilt


def _phonon_scattering(rng: Generator) -> Array:
    """Migdal's −Im Σ/π, for an Einstein or a Debye spectrum and a band of finite width."""
    mode, temperature = between(rng, 0.08, 0.6), between(rng, 0.004, 0.06)
    einstein = np.exp(-0.5 * ((W / mode - 1) / between(rng, 0.05, 0.3)) ** 2)
    phonons = one_of(rng, [einstein, einstein, W**2 * (mode > W)]) * (W > 0)
    phonons *= between(rng, 0.2, 2.5) * mode / (2 * STEP * phonons.sum())
    band = density_of(lattice(rng)((W + 0.02j) / between(rng, 1, 5)))
    holes = band / band[ZERO] * fermi(W, temperature)
    return convolved(phonons, band / band[ZERO] - holes) + convolved(phonons[::-1], holes)


def _dressed(rng: Generator, scattering: Array) -> Solved:
    """A(k, ω) for this −Im Σ/π, perhaps with a pseudogap; or its sum over k."""
    z = W - retarded(scattering) + 1j * between(rng, 0.005, 0.15)
    energy = sometimes(rng, rng.uniform(-1.5, 1.5), 0.8)
    if rng.random() < 0.2:
        return W, density_of(lattice(rng)(z - energy / 3))
    gap = sometimes(rng, between(rng, 0.1, 0.8), 0.15)
    return W, density_of(1 / (z - energy - gap**2 / (W + energy + 1j * between(rng, 0.03, 0.4))))


def liquid(rng: Generator) -> Solved:
    return _dressed(rng, _scattering(rng))


def phonon_kink(rng: Generator) -> Solved:
    return _dressed(rng, _phonon_scattering(rng))


def liquid_self_energy(rng: Generator) -> Solved:
    return W, one_of(rng, [_scattering, _phonon_scattering])(rng)


def satellites(rng: Generator) -> Solved:
    """A level or a narrow band with phonon or plasmon replicas, by the cumulant expansion."""
    strength, heat = between(rng, 0.15, 4), sometimes(rng, between(rng, 0.02, 0.4), 0.3)
    counts, spacing = np.arange(16), between(rng, 0.4, 1.2) / max(1, strength) ** 0.5
    emitted, absorbed = (
        poisson.pmf(counts, strength * (1 + heat)),
        poisson.pmf(counts, strength * heat),
    )
    growth, width = sometimes(rng, rng.uniform(0, 1.5)), spacing * between(rng, 0.05, 0.6)
    shares, steps = np.convolve(emitted, absorbed[::-1]), np.arange(-15, 16)[:, None]
    widths = width * (1 + growth * np.abs(steps))
    x = (W - spacing * (steps - strength)) / widths
    return W, shares @ (one_of(rng, [np.exp(-(x**2) / 2), 1 / (1 + x**2)]) / widths)


def polaron(rng: Generator) -> Solved:
    """One electron and a mode, in the self-consistent Born approximation Σ(ω) = g² G(ω − ω₀)."""
    lag, coupling, local = (
        int(between(rng, 0.15, 1.5) / STEP),
        between(rng, 0.15, 1.2),
        lattice(rng),
    )
    z, sigma = W + 1j * between(rng, 0.015, 0.25), np.zeros(len(W), complex)
    for _ in range(one_of(rng, [1, 40, 40])):
        sigma[lag:] = coupling**2 * local(z - sigma)[:-lag]
    energy = one_of(rng, [-1, -1, rng.uniform(-1, 1), None])
    return W, density_of(local(z - sigma) if energy is None else 1 / (z - energy - sigma))


def superconductor(rng: Generator) -> Solved:
    """A BCS gap with s- or d-wave symmetry, or two gaps, and Dynes' broadening."""
    gap, angles = between(rng, 0.03, 0.6), (np.arange(48) + 0.5) * np.pi / 192
    gaps = gap * np.array(
        one_of(rng, [[1.0], [1.0], np.cos(2 * angles), [1, rng.uniform(0.25, 0.6)]])
    )
    z, local = W + 1j * max(gap * between(rng, 0.02, 0.5), 1.5 * STEP), lattice(rng)
    root = np.sqrt(z - gaps[:, None]) * np.sqrt(z + gaps[:, None])
    level, form = sometimes(rng, rng.uniform(0, 0.5), 0.4), rng.random()
    if form < 0.2:  # one momentum: two Bogoliubov peaks
        return W, density_of(np.mean((z + level) / (root**2 - level**2), axis=0))
    if form < 0.55:  # Dynes' formula, within a band that is put in by hand
        edge = between(rng, 1.5, 10) * gap if rng.random() < 0.5 else 1.0
        bands = [
            fermi(np.abs(W) - edge, edge * between(rng, 0.02, 0.2)),
            np.exp(-((W / edge) ** one_of(rng, [2, 4, 6]))),
        ]
        return W, np.mean(z / root, axis=0).real * one_of(
            rng, [*bands, density_of(bethe((W + 1e-3j) / edge))]
        )
    branches = (z + root) * local(root - level) + (z - root) * local(root + level)
    return W, density_of(np.mean(branches / root, axis=0))


def bands(rng: Generator) -> Solved:
    """The density of states of a tight-binding model, perhaps with a gap or a second band."""
    (x, y), (a, b, c) = momenta(2, 500), map(np.cos, momenta(3, 90))
    t, honeycomb = sometimes(rng, rng.uniform(0, 0.45)), np.abs(1 + np.exp(1j * x) + np.exp(1j * y))
    models = [
        lambda: np.cos(momenta(1, 100_000)[0]) + t * np.cos(2 * momenta(1, 100_000)[0]),
        lambda: np.cos(x) + np.cos(y) + 2 * t * np.cos(x) * np.cos(y),
        lambda: np.cos(x) + np.cos(y) + 2 * t * np.cos(x) * np.cos(y),
        lambda: np.cos(x) + rng.uniform(0.1, 0.9) * np.cos(y),
        lambda: np.cos(x) + np.cos(y) + (1 - t) * np.cos(x + y),  # triangular
        lambda: np.array([honeycomb, -honeycomb]) + t / 4 * honeycomb**2,
        lambda: np.array([honeycomb, -honeycomb, 3 + 0 * honeycomb]),  # kagome
        lambda: a + b + (1 - t) * c,
        lambda: a + b + c + 2 * t * (a * b + b * c + c * a),
        lambda: a * b * c + t / 4 * (a**2 + b**2 + c**2),  # body-centred
        lambda: a * b + b * c + c * a,  # face-centred
        lambda: np.sqrt(rng.random(x.size * y.size)) * np.cos(x + 0 * y).ravel(),  # Bethe
    ]
    energies = one_of(rng, models)().ravel()
    energies, weights, form = (energies - energies.mean()) / (2 * energies.std()), 1.0, rng.random()
    if form < 0.3:  # hybridised with a narrower band, or with itself by a staggered potential
        other = rng.uniform(-1, 1) + one_of(rng, [0, -1, rng.uniform(-1, 1)]) * energies
        half = (energies - other) / 2
        split = np.hypot(half, between(rng, 0.05, 0.8)) * np.array([[1], [-1]])
        energies, weights = (energies + other) / 2 + split, 1 + sometimes(rng, 1) * half / split
    return W, broadened(histogram(energies, weights), rng, 0.012, 0.2)


def luttinger(rng: Generator) -> Solved:
    """A(k, ω) in one dimension: power-law edges at the spinon's and the holon's energy."""
    spinon, gamma = rng.uniform(0.1, 1), between(rng, 0.02, 0.4)
    holon, z = spinon * rng.uniform(1.2, 3), W + 1j * spinon * between(rng, 0.04, 0.8)
    green = (
        (z - spinon) ** (gamma - 0.5)
        * (z - holon) ** (gamma / 2 - 0.5)
        * (z + holon) ** (gamma / 2)
    )
    rho = np.abs((green * np.exp(-1j * np.pi * gamma)).imag)
    return W, rho * np.exp(-np.hypot(W, holon) / (holon * between(rng, 0.5, 4)))
