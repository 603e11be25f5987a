"""Matrix Green's functions, self-energies and signed spectra of physical models.

Each gives ρ on `OMEGA`, in units of about half a bandwidth.
"""

import numpy as np
from scipy.special import expit

from bench.accuracy.physics.tools import convolve, hilbert, log_uniform, semicircle

OMEGA = np.linspace(-8, 8, 1601)


def _causal(rho):
    return hilbert(OMEGA, rho, 1e-12)


def _scattering(rng, strength):
    """−Im Σ / π of second-order theory in a semicircular band at a finite temperature."""
    band = semicircle(OMEGA - rng.uniform(-0.5, 0.5), rng.uniform(0.7, 1.3))
    filled = band * expit(-OMEGA / log_uniform(rng, 0.02, 0.1))
    empty = band - filled
    particle = convolve(OMEGA, convolve(OMEGA, empty, empty), filled[::-1])
    hole = convolve(OMEGA, convolve(OMEGA, filled, filled), empty[::-1])
    return strength**2 * np.maximum(particle + hole, 0)


def _sigma(rng, size, strength):
    """A diagonal self-energy, with some disorder and no shift of the Fermi level."""
    parts = []
    for _ in range(size):
        disorder = rng.uniform(0.03, 0.08) * np.exp(-((OMEGA / 3) ** 4))
        sigma = _causal(_scattering(rng, strength * rng.uniform(0.6, 1.3)) + disorder / 2)
        parts.append(sigma - sigma[len(OMEGA) // 2].real - 1e-4j)
    return np.einsum("aw,ab->wab", parts, np.eye(size))


def _spectrum(inverse):
    green = np.linalg.inv(inverse)
    return 1j * (green - green.mT.conj()) / (2 * np.pi)


def _hermitian(rng, size, scale):
    matrix = rng.normal(0, scale, (size, size))
    return (matrix + matrix.T) / 2


def _free(size):
    return OMEGA[:, None, None] * np.eye(size)


def hybridised_bands(rng, size):
    """The local function of a square lattice whose orbitals hop into each other."""
    field, along, across = (_hermitian(rng, size, s) for s in (0.5, 0.15, 0.15))
    along, across = (t + np.diag(rng.uniform(-0.3, 0.3, size)) for t in (along, across))
    local = _free(size) - field - _sigma(rng, size, rng.uniform(0.6, 1.5))
    cosines = 2 * np.cos(np.pi * (np.arange(10) + 0.5) / 10)
    return (
        sum(_spectrum(local - x * along - y * across) for x in cosines for y in cosines).real / 100
    )


def impurity(rng, size):
    """Orbitals in a crystal field, which share two bands as their bath."""
    inverse = _free(size) - _hermitian(rng, size, 0.8) - _sigma(rng, size, rng.uniform(0.8, 2))
    for _ in range(2):
        coupling = rng.normal(0, 0.3, size)
        band = _causal(semicircle(OMEGA - rng.uniform(-1, 1), rng.uniform(1, 2)))
        inverse -= band[:, None, None] * np.outer(coupling, coupling)
    return _spectrum(inverse).real


def at_momentum(rng, size):
    """A(k, ω) of several bands, each orbital with its own scattering."""
    return _spectrum(
        _free(size) - _hermitian(rng, size, 0.9) - _sigma(rng, size, rng.uniform(1, 2.2))
    ).real


def _on_bethe_lattice(local, hoppings):
    green = np.linalg.inv(local + 1j * np.eye(len(hoppings)))
    for _ in range(60):
        inverse = local - hoppings @ green @ hoppings
        green = (green + np.linalg.inv(inverse)) / 2
    return _spectrum(inverse)


def spin_orbit(rng, size):
    """t₂g orbitals, or two of them, with spin-orbit coupling in a distorted crystal: complex."""
    coupling = 1j * np.array([[0, 1, -1], [-1, 0, 1], [1, -1, 0]])[:size, :size]
    field = rng.uniform(0.15, 0.5) * coupling + _hermitian(rng, size, 0.35)
    local = _free(size) - field - _sigma(rng, size, rng.uniform(0.8, 2))
    return _on_bethe_lattice(local, np.diag(rng.uniform(0.25, 0.55, size)))


def superconductor(rng, size=2):
    """Nambu's matrix of a doped band with a gap, and pair breaking."""
    level, gap = rng.uniform(-0.6, 0.6), rng.uniform(0.15, 0.5)
    sigma = _sigma(rng, 1, rng.uniform(0.3, 1.2))[:, 0, 0]
    local = _free(2) - [[level, gap], [gap, -level]]
    local = local - np.einsum("aw,ab->wab", [sigma, -sigma[::-1].conj()], np.eye(2))
    return _on_bethe_lattice(local, np.diag([0.5, -0.5])).real


def magnet(rng, size=2):
    """The two sublattices of a canted antiferromagnet, or of an ionic Hubbard model."""
    local = _free(2) - _hermitian(rng, 2, 0.6) - _sigma(rng, 2, rng.uniform(0.8, 2))
    hopping, energies = np.array([[0, 1], [1, 0]]), np.linspace(-0.3, 1, 40)
    weights = semicircle(energies - 0.35, 0.66)
    return (
        sum(w * _spectrum(local - e * hopping) for e, w in zip(energies, weights, strict=True)).real
        / weights.sum()
    )


# Design used the first; the others are for the report alone.
MATRICES = {
    "tuning": [(impurity, 2), (impurity, 3), (hybridised_bands, 2), (spin_orbit, 2), (magnet, 2)],
    "report": [
        (impurity, 2),
        (impurity, 3),
        (hybridised_bands, 3),
        (at_momentum, 2),
        (spin_orbit, 3),
        (superconductor, 2),
    ],
}


def second_order(rng):
    """A Fermi liquid's self-energy."""
    return _scattering(rng, rng.uniform(1, 3))


def correlated_metal(rng):
    """Second order in a band that has been dressed twice, which brings two sharper side peaks."""
    strength, level, rho = rng.uniform(1.8, 2.7), rng.uniform(-0.2, 0.2), 0 * OMEGA
    fermi, band = expit(-OMEGA / log_uniform(rng, 0.02, 0.05)), semicircle(OMEGA - level, 1)
    for _ in range(3):
        filled, empty = band * fermi, band * (1 - fermi)
        rho = convolve(OMEGA, convolve(OMEGA, empty, empty), filled[::-1])
        rho = strength**2 * np.maximum(
            rho + convolve(OMEGA, convolve(OMEGA, filled, filled), empty[::-1]), 0
        )
        sigma = _causal(rho)
        z = OMEGA - level - sigma + sigma[len(OMEGA) // 2].real + 0.02j
        green = 2 * (z - np.sqrt(z - 1) * np.sqrt(z + 1))
        band = (
            -(1 / (OMEGA + 0.04j - level - green / 4)).imag / np.pi * np.exp(-((OMEGA / 2.5) ** 4))
        )
    return rho


def electron_phonon(rng):
    """Migdal's self-energy for a band of phonons, with weak repulsion."""
    band, centre = (
        semicircle(OMEGA - rng.uniform(-0.5, 0.5), rng.uniform(1, 2)),
        rng.uniform(0.2, 0.6),
    )
    phonons, filled = semicircle(OMEGA - centre, centre / 2), band * expit(-OMEGA / 0.03)
    emitted = convolve(OMEGA, band - filled, phonons) + convolve(OMEGA, filled, phonons[::-1])
    return rng.uniform(0.3, 1) * centre * np.maximum(emitted, 0) + _scattering(
        rng, rng.uniform(0.3, 1)
    )


SELF_ENERGIES = [second_order, correlated_metal, electron_phonon]


def anomalous(rng):
    return superconductor(rng)[:, 0, 1]


def off_diagonal(rng):
    return impurity(rng, 2)[:, 0, 1]


def gluon(rng):
    """A broad peak, and the negative tail that makes its weight vanish."""
    omega, mass = np.maximum(OMEGA, 0), rng.uniform(0.6, 1.2)
    peak = omega**2 / ((omega**2 - mass**2) ** 2 + (rng.uniform(0.4, 1) * mass * omega) ** 2)
    tail = omega**4 / (omega**2 + (rng.uniform(1.3, 2) * mass) ** 2) ** 3
    peak, tail = (part * expit(3 * (6 - omega)) for part in (peak / (1 + omega**4), tail))
    return peak - tail * (peak @ omega) / (tail @ omega)


SIGNED = [anomalous, off_diagonal, gluon]
