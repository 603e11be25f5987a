"""Spectra whose correlators are known to rounding, and the error of an answer to each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import wofz

import adsdl
from adsdl import kernels
from adsdl.spectral.results.curve import Curve

SMEARING = 0.05  # Lines have no L1 error of their own, so they are compared as Lorentzians.
KERNELS = ("FermionMatsubara", "FermionTime", "BosonMatsubara", "Laplace")


@dataclass(frozen=True)
class Truth:
    """∫ f ρ dω = f(nodes) @ masses, to rounding. Lines have no `rho`."""

    nodes: np.ndarray
    masses: np.ndarray
    rho: Callable | None = None


def _smooth(rho):
    t = 0.006 * (np.arange(-6000, 6000) + 0.5)
    return Truth(np.sinh(t), 0.006 * np.cosh(t) * rho(np.sinh(t)), rho)


def _bands(*bands):
    """Each is a centre, a half width, and a smooth factor on a semicircle."""
    angles = np.pi * (np.arange(3000) + 0.5) / 3000
    u, du = np.cos(angles), np.sin(angles) * np.pi / 3000

    def shape(u, factor):
        u = np.clip(u, -1, 1)
        return 2 / np.pi * np.sqrt(1 - u**2) * factor(u)

    return Truth(
        np.concatenate([centre + half * u for centre, half, _ in bands]),
        np.concatenate([shape(u, factor) * du for _, _, factor in bands]),
        lambda omega: sum(shape((omega - c) / half, f) / half for c, half, f in bands),
    )


def _lorentzian(omega, centre, width):
    return width / np.pi / ((omega - centre) ** 2 + width**2)


def _gaussian(omega, centre, width):
    return np.exp(-0.5 * ((omega - centre) / width) ** 2) / (width * np.sqrt(2 * np.pi))


def _peaks(rng, shape, count, widths):
    centres = np.linspace(-2.2, 2.2, count) + rng.uniform(-0.5, 0.5, count)
    peaks = list(zip(rng.dirichlet([4] * count), centres, rng.uniform(*widths, count), strict=True))
    return lambda omega: sum(weight * shape(omega, c, width) for weight, c, width in peaks)


def poles(rng):
    count = rng.integers(3, 9)
    nodes = np.linspace(-3, 3, count) + rng.uniform(-2, 2, count) / count
    return Truth(nodes, rng.dirichlet([3] * count))


def lorentzians(rng):
    return _smooth(_peaks(rng, _lorentzian, rng.integers(2, 5), (0.15, 0.8)))


def gaussians(rng):
    return _smooth(_peaks(rng, _gaussian, rng.integers(2, 5), (0.3, 0.8)))


def band(rng):
    tilt, bend = rng.uniform(-0.7, 0.7, 2)
    centre, half = rng.uniform(-0.7, 0.7), rng.uniform(1, 2.5)
    return _bands((centre, half, lambda u: np.exp(tilt * u + bend * u**2)))


def insulator(rng):
    (low, high), (left, right) = rng.uniform(0.6, 1.3, 2), rng.uniform(0.2, 0.9, 2)
    share, tilt = rng.uniform(0.35, 0.65), rng.uniform(-0.6, 0.6)
    return _bands(
        (-left - low, low, lambda u: share * (1 + tilt * u)),
        (right + high, high, lambda u: (1 - share) * (1 - tilt * u)),
    )


def kondo(rng):
    """A narrow resonance between two broad bands."""
    wings, weight, width = _peaks(rng, _gaussian, 2, (0.5, 0.9)), *rng.uniform(0.08, 0.25, 2)
    return _smooth(lambda w: weight * _lorentzian(w, 0.02, width) + (1 - weight) * wings(w))


def fermi_liquid(rng):
    """A(k, ω) with Im Σ ∝ ω² + const at low ω, and a Gaussian cut-off."""
    level, strength, cut = rng.uniform(-0.8, 0.8), rng.uniform(0.8, 2), rng.uniform(1.2, 2)

    def rho(omega):
        u = np.clip(omega / cut, -30, 30)
        sigma = -1j * strength * (u**2 * wofz(u) - 1j * u / np.sqrt(np.pi)) - 0.12j
        return -(1 / (omega - level - sigma)).imag / np.pi

    return _smooth(rho)


def broadened_lattice(rng):
    """The square lattice's density of states with a finite lifetime."""
    hopping, shift, width = rng.uniform(0.35, 0.6), rng.uniform(-0.5, 0.5), rng.uniform(0.1, 0.2)
    chains = shift + 2 * hopping * np.cos(np.pi * (np.arange(200) + 0.5) / 200)

    def rho(omega):
        z = omega[:, None] + 1j * width - chains
        return -(1 / np.sqrt(z - 2 * hopping) / np.sqrt(z + 2 * hopping)).imag.mean(axis=1) / np.pi

    return _smooth(rho)


TUNING = (poles, lorentzians, gaussians, band, insulator, kondo)
FAMILIES = {"tuning": TUNING, "report": (*TUNING, fermi_liquid, broadened_lattice)}


@dataclass(frozen=True)
class Case:
    truth: Truth
    kernel: kernels.Kernel
    x: np.ndarray
    exact: np.ndarray
    seed: tuple

    def data(self, noise):
        """The same draw of the noise at every size, relative to the largest value."""
        error = noise * np.abs(self.exact).max()
        real, imaginary = np.random.default_rng(self.seed).normal(0, error, (2, len(self.x)))
        scatter = real + 1j * imaginary if np.iscomplexobj(self.exact) else real
        return adsdl.Correlator(self.x, self.exact + scatter, error)

    def error_of_poles(self, positions, weights, omega):
        """The L1 error on `omega` of G(z) = Σ weight / (z − position)."""
        z, omega, truth = self._compared(omega)
        rho = -(weights / (z[:, None] - positions)).sum(axis=1).imag / np.pi
        return np.trapezoid(np.abs(rho - truth), omega)

    def scores(self, spectrum):
        """The L1 error, and the share of the truth that the 95% band holds where ρ is above 2%."""
        _, omega, truth = self._compared(spectrum.omega)
        if self.truth.rho is None:
            smear = _lorentzian(omega, spectrum.omega[:, None], SMEARING)
            smear *= np.convolve(np.diff(spectrum.omega), [0.5, 0.5])[:, None]
            curve = Curve(omega, spectrum.rho @ smear, spectrum.draws @ smear)
        else:
            curve = spectrum
        low, high = curve.band(0.95)
        counts = np.gradient(omega) * (truth > 0.02 * truth.max())
        held = counts @ ((low <= truth) & (truth <= high)) / counts.sum()
        return np.trapezoid(np.abs(curve.rho - truth), omega), held

    def _compared(self, omega):
        if self.truth.rho is not None:
            return omega, omega, self.truth.rho(omega)
        omega = np.linspace(-8, 8, 1001)
        truth = _lorentzian(omega[:, None], self.truth.nodes, SMEARING) @ self.truth.masses
        return omega + 1j * SMEARING, omega, truth


def case(suite, family, index, kernel_name="FermionMatsubara"):
    seed = (list(FAMILIES).index(suite), FAMILIES[suite].index(family), index)
    rng = np.random.default_rng([7, *seed])
    truth, beta, n = family(rng), rng.choice([10.0, 20.0, 50.0]), np.arange(rng.choice([150, 300]))
    kernel, x = {
        "FermionMatsubara": (kernels.FermionMatsubara(), (2 * n + 1) * np.pi / beta),
        "FermionTime": (kernels.FermionTime(beta), np.linspace(0, beta, len(n))),
        "BosonMatsubara": (kernels.BosonMatsubara(), 2 * n * np.pi / beta),
        "Laplace": (kernels.Laplace(), 0.05 * (n[:100] + 1)),
    }[kernel_name]
    if not kernel.two_sided:
        truth = _response(truth)
    return Case(truth, kernel, x, kernel(x[:, None], truth.nodes) @ truth.masses, seed)


def _response(truth, shift=3.8):
    """Moved up, less its mirror image, as a spectrum at ω ≥ 0."""
    if truth.rho is None or truth.nodes.min() > -shift:
        rho = truth.rho and (lambda omega: truth.rho(omega - shift))
        return Truth(truth.nodes + shift, truth.masses, rho)
    t = 0.004 * (np.arange(9000) + 0.5)

    def odd(omega):
        return truth.rho(omega - shift) - truth.rho(-omega - shift)

    return Truth(np.sinh(t), 0.004 * np.cosh(t) * odd(np.sinh(t)), odd)
