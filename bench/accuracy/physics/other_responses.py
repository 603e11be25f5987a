"""Responses of physics that the atlas does not hold."""

import numpy as np
from scipy.special import expit

from bench.accuracy.physics.tools import (
    convolve,
    hilbert,
    histogram,
    log_uniform,
    resolved,
    semicircle,
)


def phonon_states(rng):
    """The acoustic and optical phonons of a rock-salt lattice with scalar springs."""
    cosine = np.cos((np.arange(64) + 0.5) * np.pi / 64)
    springs = np.array([1, *rng.uniform(0.3, 1, 2)])
    coupling = sum(s * c for s, c in zip(springs, np.ix_(cosine, cosine, cosine), strict=True))
    light = log_uniform(rng, 1.1, 5)  # the inverse mass of the lighter atom
    splitting = np.sqrt((light - 1) ** 2 + 4 * light * (coupling / springs.sum()) ** 2)
    frequencies = np.sqrt([1 + light - splitting, 1 + light + splitting])
    omega = np.linspace(0, 1.3 * frequencies.max(), 1501)
    return resolved(omega, histogram(omega, frequencies), rng.uniform(1.2, 4))


def elliott_excitons(rng):
    """Elliott's absorption edge: a Rydberg series, and a continuum that Coulomb forces enhance."""
    binding, band = rng.uniform(0.08, 0.35), rng.uniform(0.6, 1.5)  # in units of the gap
    omega, n = np.linspace(0, 4, 2001), np.arange(1, 40)
    lines = histogram(omega, 1 - binding / n**2, 2 * binding / n**3)
    kinetic = np.maximum(omega - 1, 1e-12)
    continuum = (omega > 1) / -np.expm1(-2 * np.pi * np.sqrt(binding / kinetic))
    rho = lines + continuum * np.exp(-((kinetic / band) ** 4))
    return resolved(omega, rho, rng.uniform(1.2, 4))


def havriliak_negami(rng):
    """Dielectric loss by Havriliak-Negami relaxation, cut off by the molecules' inertia."""
    omega = np.linspace(0, 30, 3001)
    loss = -((1 + (1j * omega) ** rng.uniform(0.7, 1)) ** -rng.uniform(0.4, 1)).imag
    return resolved(omega, loss * np.exp(-((omega / rng.uniform(4, 14)) ** 2)))


def fano_phonon(rng):
    """A Raman line that interferes with a continuum, from the Fano-Anderson model."""
    omega = np.linspace(-3, 3, 3001)
    continuum = omega * semicircle(omega, 2) * np.exp(-np.abs(omega) * rng.uniform(0, 1.5))
    continuum /= np.pi * continuum.max()
    electrons = hilbert(omega, continuum)
    coupling = np.sqrt(log_uniform(rng, 0.03, 0.15))
    amplitude = coupling * rng.choice([-1, 1]) * log_uniform(rng, 0.7, 4)
    mode = rng.uniform(0.5, 1.4)
    phonon = 1 / ((omega**2 - mode**2) / (2 * mode) - coupling**2 * electrons)
    rho = -(electrons + (amplitude + coupling * electrons) ** 2 * phonon).imag
    return resolved(omega[1500:] - omega[1500], rho[1500:])


def kitaev_raman(rng):
    """Raman scattering by pairs of Majorana fermions in Kitaev's honeycomb spin liquid."""
    phases = np.exp(2j * np.pi * (np.arange(400) + 0.5) / 400)
    x, y = rng.uniform(0.4, 1.1, 2)
    bonds = (x * phases[:, None], y * phases, 1)
    structure = sum(bonds)
    angles = rng.uniform(0, np.pi) + 2 * np.pi / 3 * np.arange(3)
    vertex = sum(np.cos(angle) ** 2 * bond for angle, bond in zip(angles, bonds, strict=True))
    energies = 4 * np.abs(structure)
    weights = (vertex * structure.conj() / energies).imag ** 2
    weights *= 1 - 2 * expit(-energies / (2 * log_uniform(rng, 0.05, 1)))
    omega = np.linspace(0, 16, 1601)
    return resolved(omega, histogram(omega, energies, weights), rng.uniform(1, 3))


def mode_coupling_liquid(rng):
    """The density response of a viscous liquid, from the schematic F₁₂ mode-coupling equations."""
    distance = rng.uniform(0.3, 0.65)  # The liquid freezes at 1.
    shape = rng.uniform(0.55, 0.9)
    linear, quadratic = distance * (2 * shape - 1) / shape**2, distance / shape**2
    omega = np.linspace(-8, 8, 4001)
    friction = hilbert(omega, log_uniform(rng, 0.1, 0.8) / np.pi * np.exp(-((omega / 2.5) ** 2)))
    structure = semicircle(omega, 1.5)
    for _ in range(60):
        memory = linear * structure + quadratic * convolve(omega, structure, structure)
        correlator = 1 / (omega - 1 / (omega - friction - hilbert(omega, memory)))
        structure = (structure - correlator.imag / np.pi) / 2
    return resolved(omega[2000:] - omega[2000], (omega * structure)[2000:])
