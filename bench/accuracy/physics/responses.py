"""Charge, spin and optical responses of the atlas's classes."""

import numpy as np
from scipy.special import expit

from bench.accuracy.physics.tools import hilbert, histogram, log_uniform, resolved


def cubic_mermin(rng):
    """The charge or spin response of a cubic lattice, with Mermin's conserving collisions."""
    k = np.ix_(*[2 * np.pi * (np.arange(48) + shift) / 48 for shift in (0.13, 0.37, 0.71)])
    q = rng.uniform(0.15, 1, 3) * np.pi
    mu, temperature = rng.uniform(-4, 0), log_uniform(rng, 0.1, 0.5)
    before = -2 * sum(np.cos(part) for part in k) - mu
    after = -2 * sum(np.cos(part + shift) for part, shift in zip(k, q, strict=True)) - mu
    omega, rate = np.linspace(-20, 20, 3001), log_uniform(rng, 0.15, 0.8)
    occupation = expit(-before / temperature) - expit(-after / temperature)
    pairs = histogram(omega, after - before, occupation / before.size)
    static = -hilbert(omega, pairs)[1500].real
    damped, z = -hilbert(omega, pairs, rate), omega + 1j * rate
    bare = z * damped / (omega + 1j * rate * damped / static)
    interaction = rng.choice([rng.uniform(0.2, 0.85), -log_uniform(rng, 0.5, 4)]) / static
    rho = (bare / (1 - interaction * bare)).imag * expit(15 - omega)
    return resolved(omega[1500:] - omega[1500], rho[1500:])


def two_spinons(rng):
    """The Heisenberg chain's exact two-spinon structure factor, over a window of momenta."""
    t = (np.arange(1500) + 0.5) * 0.01
    rapidity = np.linspace(1e-3, 4, 300)
    waves = np.cos(4 * np.outer(rapidity, t))
    integrand = np.exp(t) * (np.cosh(2 * t) * waves - 1) / (np.cosh(t) * np.sinh(2 * t))
    # The part that decays like 1/t is integrated in closed form.
    exponent = 0.01 * ((integrand + 2 * waves * np.expm1(-t)) / t).sum(axis=1)
    exponent += np.log1p((4 * rapidity) ** -2)
    q = np.pi * (rng.uniform(0.4, 0.95) + log_uniform(rng, 0.01, 0.2) * np.linspace(-1, 1, 60))
    lower, upper = np.pi / 2 * np.abs(np.sin(q))[:, None], np.pi * np.sin(q / 2)[:, None]
    angle = (np.arange(1000) + 0.5) * np.pi / 2000
    energies = np.sqrt(lower**2 + (upper**2 - lower**2) * np.sin(angle) ** 2)
    form = np.exp(-np.interp(np.arccosh(1 / np.sin(angle)) / np.pi, rapidity, exponent))
    weights = form * np.sqrt(upper**2 - lower**2) * np.sin(angle) / energies
    omega = np.linspace(0, 4, 1601)
    return resolved(omega, histogram(omega, energies, weights), rng.uniform(1, 4))


def allen_optics(rng):
    """ωσ(ω) of electrons that scatter off impurities and two phonon bands, by Allen's formula."""
    half, step = 800, 0.02
    energy = step * np.arange(-half, half + 1)
    phonons = sum(
        rng.uniform(0.3, 1) * energy**2 * np.exp(-(((np.abs(energy) - centre) / 0.15) ** 2))
        for centre in (rng.uniform(0.3, 0.7), 1)
    )[half + 1 :]
    phonons *= rng.uniform(0.3, 1.5) / (2 * step * np.sum(phonons / energy[half + 1 :]))
    emitted = step * np.cumsum(phonons)
    sigma = hilbert(energy, np.concatenate([emitted[::-1], [0], emitted]))
    sigma -= 0.5j * log_uniform(rng, 0.2, 1.5)
    omega, rho = step * np.arange(half), np.zeros(half)
    for n in range(1, half):
        particles, holes = sigma[half : half + n + 1], sigma[half - n : half + 1]
        rho[n] = -np.trapezoid(1 / (omega[n] - particles + holes.conj()), dx=step).imag
    return omega, rho * np.exp(-((omega / rng.uniform(4, 9)) ** 4))  # The band ends.
