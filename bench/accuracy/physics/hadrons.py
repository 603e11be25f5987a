"""Vector channels of QCD. Their continua rise without end, and are cut far above any feature."""

import numpy as np
from scipy.special import expit, kn, wofz

from bench.accuracy.physics.tools import log_uniform, resolved


def r_ratio(rng):
    """R(ω), in GeV: two pions with a Gounaris-Sakurai form factor, then the quark continuum."""
    pion = rng.uniform(0.135, 0.3)
    mass = 0.74 + 1.5 * pion**2 + rng.uniform(-0.02, 0.02)
    omega = np.linspace(0, 5, 2501)
    energy = np.maximum(omega, 2 * pion)

    def momentum(energy):
        return np.sqrt(np.maximum(energy**2 / 4 - pion**2, 0))

    def loop(energy):
        k = momentum(energy)
        return 2 / np.pi * k / energy * np.log((energy + 2 * k) / (2 * pion))

    k, k0 = momentum(energy), momentum(mass)
    strength = rng.uniform(5.6, 6.6) ** 2 / (6 * np.pi)
    slope = loop(mass) * (1 / (8 * k0**2) - 1 / (2 * mass**2)) + 1 / (2 * np.pi * mass**2)

    def real_part(s, k_squared, h):
        shift = k_squared * (h - loop(mass)) + (mass**2 - s) * k0**2 * slope
        return mass**2 - s + strength * shift

    denominator = real_part(energy**2, k**2, loop(energy)) - 1j * strength * k**3 / energy
    form_factor = real_part(0, -(pion**2), 1 / np.pi) / denominator
    onset = (omega - rng.uniform(1.2, 1.6)) / rng.uniform(0.06, 0.2)
    excited = rng.uniform(0, 0.8) * np.exp(-((onset - 1.5) ** 2) / 4)
    quarks = 1.5 * rng.uniform(1.05, 1.15) * (expit(onset) + excited)
    velocity = 2 * k / energy
    many_pions = quarks * np.maximum(1 - (2 * pion / energy) ** 2, 0) ** 4
    return resolved(omega, velocity**3 * np.abs(form_factor) ** 2 / 4 + many_pions, 0.7)


def vector_current(rng):
    """ω² R(ω), whose Laplace transform is the lattice's vector correlator."""
    omega, ratio = r_ratio(rng)
    return omega, omega**2 * ratio


def hot_quarkonium(rng):
    """Schrödinger's equation in a screened complex potential, plus a transport peak, with T = 1.

    The transport peak comes from a Gaussian memory function, with 1 to 5 times the free weight.
    """
    mass, alpha, debye = log_uniform(rng, 1.5, 15), rng.uniform(0.3, 0.6), rng.uniform(0.7, 2)
    tension = mass * rng.uniform(0.2, 0.8)
    omega = np.linspace(0, 8 * mass + 15, 1501)
    step = 0.06 / mass
    r = step * np.arange(1, 2001)
    z = (np.arange(200) + 0.5) * 0.1
    landau = 1 - np.sinc(np.outer(debye * r, z) / np.pi) @ (0.2 * z / (z**2 + 1) ** 2)
    screened = -(alpha / r + tension / debye) * np.exp(-debye * r)
    absorption = alpha * rng.uniform(0.7, 2) * np.maximum(landau, 0)
    hop, kinetic = 1 / (mass * step**2), omega - 2 * mass
    x = 1 - (kinetic + 1j * absorption[-1]) / (2 * hop)
    green = -(x - np.sqrt(x - 1) * np.sqrt(x + 1)) / hop  # an outgoing wave beyond the last site
    for potential in (screened - 1j * absorption)[::-1]:
        green = 1 / (kinetic - 2 * hop - potential - hop**2 * green)
    relativistic = (omega / (2 * mass)) ** 1.5 * expit(2 * (kinetic + 0.6 * mass))
    pairs = -9 / (2 * np.pi) * green.imag / step**3 * relativistic
    drag = log_uniform(rng, 0.1, 0.6) * mass
    conductivity = (1 / (drag * wofz(omega / (rng.uniform(2, 4) * drag)) - 1j * omega)).real
    weight = rng.uniform(1, 5) * 18 / np.pi**2 * mass * kn(2, mass)
    return resolved(omega, pairs + weight * omega * conductivity, 0.7)
