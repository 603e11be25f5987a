"""One-particle spectra of physics that the atlas does not hold."""

import numpy as np
from scipy.special import expit, loggamma

from bench.accuracy.physics.tools import (
    convolve,
    hilbert,
    histogram,
    log_uniform,
    resolved,
    semicircle,
)


def syk(rng):
    """The complex Sachdev-Ye-Kitaev model, from its Schwinger-Dyson equations, with J = 1."""
    omega = np.linspace(-6, 6, 1601)
    fermi = expit(-omega / log_uniform(rng, 0.03, 0.2))
    mu, rho = rng.uniform(-0.18, 0.18), semicircle(omega, 1)
    for _ in range(80):
        particle, hole = rho * (1 - fermi), rho * fermi
        rate = convolve(omega, convolve(omega, particle, particle), hole[::-1])
        rate += convolve(omega, convolve(omega, hole, hole), particle[::-1])
        green = 1 / (omega + mu + 1e-4j - hilbert(omega, rate))
        rho = 0.7 * rho - 0.3 * green.imag / np.pi
    return resolved(omega, rho)


def luttinger(rng):
    """A(q, ω) of a Luttinger liquid at finite temperature, with its spinon and holon peaks."""
    spin, charge, anomalous = rng.uniform(0.3, 0.8), rng.uniform(1.2, 2), rng.uniform(0.02, 0.25)
    temperature, q, cutoff = log_uniform(rng, 0.03, 0.2), rng.uniform(-1.5, 1.5), 0.7

    def branch(energy, power):
        """The Fourier transform of a chiral field's thermal correlator, sinh^(−power)."""
        y = energy / (2 * np.pi * temperature)
        return np.exp(np.pi * y + 2 * loggamma(power / 2 + 1j * y).real - cutoff * np.abs(energy))

    # The spinon, right-moving holon and left-moving holon share the momentum ±q.
    omega, rho = np.linspace(-10, 10, 1201), 0
    p, left = np.linspace(-1, 5, 401)[:, None], np.linspace(-1, 5, 401)
    for sign in (-1, 1):
        right = sign * q - p + left
        weights = branch(spin * p, 0.5) * branch(charge * left, anomalous)
        weights *= branch(charge * right, 0.5 + anomalous)
        energies = sign * (spin * p + charge * (right + left))
        inside = np.abs(energies) < 10
        rho = rho + histogram(omega, energies[inside], weights[inside])
    return resolved(omega, rho * np.exp(-((omega / 5) ** 4)))


def landau_levels(rng):
    """Gaussian Landau levels of a parabolic or a Dirac band, under a smooth envelope."""
    n = np.arange(-40, 41)
    is_dirac = rng.random() < 0.5
    levels = (np.sign(n) * np.sqrt(np.abs(n)) if is_dirac else n) + rng.uniform(-0.5, 0.5)
    omega, width = np.linspace(-7, 7, 1401), rng.uniform(0.1, 0.3)
    weights = np.exp(-((levels / rng.uniform(1.5, 3.5)) ** 4))
    return omega, np.exp(-((np.subtract.outer(omega, levels) / width) ** 2) / 2) @ weights


def hofstadter(rng):
    """The magnetic subbands of a square lattice with flux 1/3 to 1/7 or 2/5, 2/7, 3/7 a cell."""
    p, q = [(1, 3), (1, 4), (1, 5), (2, 5), (1, 6), (1, 7), (2, 7), (3, 7)][rng.integers(8)]
    k = (np.arange(48) + 0.5) * np.pi / (48 * q)
    hop = np.roll(np.eye(q), 1, axis=0) * np.exp(1j * k)[:, None, None, None]
    onsite = 2 * rng.uniform(0.6, 1) * np.cos(k[:, None] + 2 * np.pi * p / q * np.arange(q))
    harper = hop + hop.conj().swapaxes(-1, -2) + onsite[:, None] * np.eye(q)
    omega = np.linspace(-7, 7, 2001)
    levels = np.linalg.eigvalsh(harper) - rng.uniform(-1.5, 1.5)
    return resolved(omega, histogram(omega, levels), rng.uniform(1.5, 4))


def yu_shiba_rusinov(rng):
    """The local spectrum at a classical spin in a superconductor, with its pair of bound states."""
    half_width = rng.uniform(3, 6)
    omega = np.linspace(-7, 7, 2801)
    z = omega + 0.01j
    host = -(z[:, None, None] * np.eye(2) + [[0, 1], [1, 0]]) / np.sqrt(1 - z**2)[:, None, None]
    exchange, potential = rng.uniform(0.3, 1.5), rng.uniform(-0.6, 0.6)
    green = sum(
        np.linalg.inv(np.linalg.inv(host) - np.diag([spin + potential, spin - potential]))[:, 0, 0]
        for spin in (-exchange, exchange)
    )
    return resolved(omega, -green.imag * semicircle(omega, half_width), rng.uniform(1, 2))


def x_ray_edge(rng):
    """A core level's edge singularity from the shake-up of a Fermi sea, with a spin-orbit twin."""
    exponent, lifetime = rng.uniform(0.1, 0.6), rng.uniform(0.02, 0.08)
    time = (np.arange(1200) + 0.5) * 0.1
    shake_up = (1 + 1j * time) ** -exponent * np.exp(-lifetime * time - (time / 25) ** 2)
    twin = rng.choice([0, 0.5]) * np.exp(-1j * rng.uniform(0.5, 2) * time)
    loss = np.linspace(-1.5, 7, 1201)
    rho = (np.exp(1j * np.outer(loss, time)) @ (shake_up * (1 + twin))).real
    rho *= expit(5 * (loss + 0.8)) * expit(2 * (4.5 - loss))
    return resolved(-loss[::-1] - rng.uniform(0.1, 1), rho[::-1])
