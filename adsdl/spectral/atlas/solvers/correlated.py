"""Anderson impurities and Hubbard models: Green functions, self-energies and optics."""

from functools import reduce

import numpy as np
from numpy.random import Generator

from adsdl.engine.arrays import Array
from adsdl.spectral.atlas.solvers.tools import (
    ZERO,
    Complex,
    Solved,
    W,
    between,
    broadened,
    convolved,
    density_of,
    fermi,
    histogram,
    lattice,
    retarded,
    sometimes,
)


def _second_order(density: Array, temperature: float) -> Array:
    """−Im Σ/(πU²): two particles and a hole, or two holes and a particle."""
    holes = density * fermi(W, temperature)
    particles = density - holes
    first = convolved(convolved(particles, particles), holes[::-1])
    return first + convolved(convolved(holes, holes), particles[::-1])


def _interpolated(bath: Complex, u: float, filling: float, temperature: float) -> Complex:
    """Σ − Un by iterated perturbation theory, in the form that has the right atomic limit.

    `bath` is the Weiss field 𝒢, and n the `filling` of one spin.
    """
    second = u**2 * retarded(_second_order(density_of(bath), temperature))
    return second / (1 - (1 - 2 * filling) / (u * filling * (1 - filling)) * second)


def _filling(green: Complex, temperature: float) -> float:
    density = density_of(green)
    return float(np.clip(density @ fermi(W, temperature) / density.sum(), 0.1, 0.9))


def _impurity(rng: Generator) -> tuple[Complex, Complex]:
    """G and Σ of one level in a band."""
    width, temperature = between(rng, 0.08, 0.6), between(rng, 0.002, 0.2)
    u, level = width * rng.uniform(1.5, 14), sometimes(rng, rng.uniform(0, 0.8) * width)
    band, shape = between(rng, 1, 30), lattice(rng)
    free = shape((W + 0.01j) / band)
    bath = 1 / (W - level + width * free / free[ZERO].imag)
    sigma = _interpolated(bath, min(u, 6), _filling(bath, temperature), temperature)
    return 1 / (1 / bath - sigma + sigma[ZERO].real), sigma


def _hubbard(rng: Generator) -> tuple[Complex, Complex, float]:
    """G, ω + μ − Σ and T in dynamical mean-field theory: metallic, doped or insulating."""
    u, temperature, local = rng.uniform(0.8, 4.6), between(rng, 0.004, 0.2), lattice(rng)
    level, z = sometimes(rng, rng.uniform(0.03, 0.6), 0.4), W + 1j * between(rng, 0.004, 0.04)
    sigma = u**2 / 4 / (z + 0.1j) * (u > 2.9 and not level)
    for _ in range(60):
        green = local(z - level - sigma)
        bath = 1 / (1 / green + sigma)
        new = _interpolated(bath, u, _filling(bath, temperature) if level else 0.5, temperature)
        # Luttinger's theorem keeps the Fermi surface where it was.
        sigma = (sigma + new.real - new[ZERO].real - 1j * np.abs(new.imag)) / 2
    return local(z - level - sigma), z - level - sigma, temperature


def impurity(rng: Generator) -> Solved:
    return W, density_of(_impurity(rng)[0])


def impurity_self_energy(rng: Generator) -> Solved:
    return W, density_of(_impurity(rng)[1])


def hubbard(rng: Generator) -> Solved:
    return W, density_of(_hubbard(rng)[0])


def hubbard_self_energy(rng: Generator) -> Solved:
    inverse = _hubbard(rng)[1].imag
    return W, inverse - inverse.min()


def hubbard_at_momentum(rng: Generator) -> Solved:
    return W, density_of(1 / (_hubbard(rng)[1] - rng.uniform(-1, 1) + 0.01j))


def hubbard_optics(rng: Generator) -> Solved:
    """ωσ(ω) from the bubble of two A(ε, ω), with the Bethe lattice's velocities."""
    _, inverse, temperature = _hubbard(rng)
    bubble, extra = np.zeros(len(W)), between(rng, 0.01, 0.1)
    for energy in np.linspace(-0.98, 0.98, 50):
        density = density_of(1 / (inverse - energy + 1j * extra))
        holes = density * fermi(W, temperature)
        bubble += (1 - energy**2) ** 1.5 * convolved(density - holes, holes[::-1])
    return W[ZERO + 1 :], (bubble - bubble[::-1])[ZERO + 1 :]


def alloy(rng: Generator) -> Solved:
    """Two kinds of site in the coherent potential approximation; also Hubbard's third solution."""
    split, share = rng.uniform(0.4, 3.5), 0.5 - sometimes(rng, rng.uniform(0, 0.4))
    z, green = W + 1j * between(rng, 0.005, 0.15), np.full(len(W), -1j)
    for _ in range(150):
        cavity = z - green / 4
        green = (green + share / (cavity - split / 2) + (1 - share) / (cavity + split / 2)) / 2
    return W, density_of(green)


def cluster(rng: Generator) -> Solved:
    """Exact diagonalisation of four sites: a Hubbard chain or ring, or an impurity in a bath."""
    is_impurity, u = rng.random() < 0.4, rng.uniform(1, 6)
    hopping = -0.5 * np.eye(4, k=1) - sometimes(rng, 0.5) * np.eye(4, k=3)
    if is_impurity:
        hopping = np.diag([0, -0.4, 0, 0.4]) * rng.uniform(0.5, 2)
        hopping[0, 1:] = rng.uniform(0.15, 0.5, 3)
    interacting = [0] if is_impurity else range(4)

    sign, lower = np.diag([1.0, -1]), np.eye(2, k=1)  # Jordan and Wigner's fermions, for one spin
    c = np.array([reduce(np.kron, [sign] * i + [lower] + [np.eye(2)] * (3 - i)) for i in range(4)])
    kinetic = np.einsum("ij,iba,jbc->ac", hopping + hopping.T, c, c)
    numbers = [np.diag(c[i].T @ c[i]) - 0.5 for i in interacting]
    kinetic += np.diag(sum(numbers)) * sometimes(rng, rng.uniform(0, u / 2))
    repulsion = u * np.diag(sum(np.kron(n, n) for n in numbers))
    energies, states = np.linalg.eigh(
        np.kron(kinetic, np.eye(16)) + np.kron(np.eye(16), kinetic) + repulsion
    )

    chances = np.exp((energies[0] - energies) / between(rng, 0.01, 0.3))
    overlaps = (states.T @ np.kron(c[0], np.eye(16)) @ states) ** 2
    poles = histogram(energies - energies[:, None], overlaps * (chances + chances[:, None]))
    return W, broadened(poles, rng, 0.08, 0.5)
