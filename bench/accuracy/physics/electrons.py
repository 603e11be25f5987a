"""One-particle spectra of the atlas's classes, other than those of `non_crossing`."""

import numpy as np
from numpy.polynomial.chebyshev import chebval
from scipy.special import expit

from bench.accuracy.physics.tools import log_uniform, resolved, semicircle


def second_order_lattice(rng):
    """A(k, ω) of the square-lattice Hubbard model, with Σ(k, ω) to second order in U."""
    size, repulsion, diagonal = 32, rng.uniform(3, 8), rng.uniform(-0.3, 0)
    cosine = np.cos(2 * np.pi * np.arange(size) / size)
    band = -2 * np.add.outer(cosine, cosine) - 4 * diagonal * np.outer(cosine, cosine)
    band -= np.quantile(band, rng.uniform(0.3, 0.55))
    fermi = expit(-band / log_uniform(rng, 0.1, 0.5))
    time = (np.arange(120) + 0.5) * 0.1
    phases = np.exp(-1j * band * time[:, None, None])
    particle, hole = np.fft.ifft2(phases * (1 - fermi)), np.fft.ifft2(phases * fermi)
    k = tuple(rng.integers(size // 2 + 1, size=2))
    memory = np.fft.fft2(particle**2 * hole.conj() + hole**2 * particle.conj())[:, *k]
    omega = np.linspace(-18, 18, 2401)
    damped = -0.1j * repulsion**2 * memory * np.exp(-((time / 5) ** 2))
    sigma = np.exp(1j * np.outer(omega, time)) @ damped
    sigma -= sigma[len(omega) // 2].real  # This keeps the Fermi surface in its place.
    return resolved(omega, -(1 / (omega + 0.02j - band[k] - sigma)).imag)


def momentum_average_polaron(rng):
    """A(k, ω) of a Holstein chain in the momentum-average approximation, from just above μ."""
    phonon = rng.uniform(0.5, 2)
    coupling_squared = 2 * phonon * rng.uniform(0.2, 1.2)
    omega = np.linspace(-6, 14, 4001)
    z, sigma = omega + 0.01j, 0
    for phonons in range(30, 0, -1):
        shifted = z - phonons * phonon
        sigma = phonons * coupling_squared / (np.sqrt(shifted - 2) * np.sqrt(shifted + 2) - sigma)
    inverse = z + 2 * np.cos(rng.choice([0, rng.uniform(0, np.pi)])) - sigma
    bottom = omega[np.argmax((z + 2 - sigma).real > 0)]
    window = expit(20 * (omega - bottom + 0.3)) * expit(2 * (bottom + 5 + 3 * phonon - omega))
    rho = -(1 / inverse).imag * window
    return resolved(omega - bottom + rng.uniform(0, 0.5), rho, rng.uniform(1, 2.5))


def abrikosov_gorkov(rng):
    """A superconductor with magnetic impurities, from a hard gap to a gapless one."""
    half_width, pair_breaking = rng.uniform(3, 10), log_uniform(rng, 0.02, 1.2)
    omega = np.linspace(-14, 14, 2801)
    u = omega + 1j
    for _ in range(300):
        u = (u + omega + 2e-3j + pair_breaking * u / np.sqrt(1 - u**2)) / 2
    band = semicircle(omega - rng.uniform(-0.3, 0.3) * half_width, half_width)
    return resolved(omega, (u / np.sqrt(1 - u**2)).imag * band)


def disordered_lattice(rng):
    """A square or cubic lattice with box or binary disorder, by the kernel polynomial method."""
    shape = [(512, 512), (64, 64, 64)][rng.integers(2)]
    half_width, count = 2 * len(shape), 100
    is_binary = rng.random() < 0.5
    sites = rng.random(shape) < rng.uniform(0.1, 0.5) if is_binary else rng.random(shape)
    potential = (sites - 0.5) * half_width * rng.uniform(0.1, 1.5)
    potential = potential.astype(np.float32)
    bound = 1.05 * (half_width + float(np.abs(potential).max()))

    def hamiltonian(state):
        hops = sum(np.roll(state, by, axis) for axis in range(len(shape)) for by in (-1, 1))
        return (potential * state - hops) / bound

    start = rng.choice(np.float32([-1, 1]), shape)
    state, following, products = start, hamiltonian(start), []
    for _ in range(count // 2):
        products.append([np.mean(state * state), np.mean(state * following)])
        state, following = following, 2 * hamiltonian(following) - state
    moments = np.ravel(2 * np.array(products) - products[0])
    n, angle = np.arange(count), np.pi / (count + 1)
    jackson = (count + 1 - n) * np.cos(angle * n) + np.sin(angle * n) / np.tan(angle)
    x = np.linspace(-0.99, 0.99, 1601)
    rho = chebval(x, np.where(n, 2, 1) * jackson * moments) / np.sqrt(1 - x**2)
    return bound * x - rng.uniform(-0.5, 0.5) * half_width, np.maximum(rho, 0)
