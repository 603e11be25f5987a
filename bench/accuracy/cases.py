"""Seeded mock problems. Design used "tuning" and "checking", and never on "report"."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ellipk, expit, ndtr, voigt_profile
from scipy.stats import exponnorm, weibull_min

import adsdl
from adsdl import kernels

_FINE = 40  # the data are summed on a grid this many times finer than the fit's


# Each shape is a function of u = (ω − centre) / width, with a random number or two of its own.
def gaussian(u, rng):
    return np.exp(-(u**2) / 2)


def lorentzian(u, rng):
    return 1 / (1 + (1.3 * u) ** 2)


def semicircle(u, rng):
    return np.sqrt(np.maximum(1 - u**2 / 4, 0))


def lognormal(u, rng):
    skew = rng.uniform(0.2, 0.5)
    return np.exp(-(np.log(np.maximum(1 + skew * u, 1e-30)) ** 2) / (2 * skew**2))


def sech_squared(u, rng):
    return np.cosh(np.clip(0.9 * u, -300, 300)) ** -2


def triangle(u, rng):
    apex = rng.uniform(-1, 1)
    return np.interp(u, [-2.4, apex, 2.4], [0, 1, 0])


def split_gaussian(u, rng):
    return np.exp(-((u * rng.uniform(1.2, 1.8) ** np.sign(u * rng.choice([-1, 1]))) ** 2) / 2)


def fermi_step(u, rng):
    """A continuum with a soft onset, a power law and no end."""
    return expit(rng.uniform(2, 5) * u) * (1 + np.maximum(u + 4, 0) / 6) ** rng.uniform(-1, 1)


def voigt(u, rng):
    return voigt_profile(u, 0.8, rng.uniform(0.1, 0.6))


def gumbel(u, rng):
    u = np.maximum(1.2 * u * rng.choice([-1, 1]), -30)
    return np.exp(-u - np.exp(-u))


def skew_normal(u, rng):
    return np.exp(-(u**2) / 4) * ndtr(rng.uniform(2, 5) * rng.choice([-1, 1]) * u / 1.4)


def raised_cosine(u, rng):
    return np.where(np.abs(u) < 2.6, 1 + np.cos(np.pi * u / 2.6), 0)


def square_lattice(u, rng):
    """The density of states in two dimensions, its logarithmic peak slightly rounded."""
    return np.where(np.abs(u) < 2, ellipk(1 - (u**2 / 4 + 0.01) / 1.01), 0)


def fano(u, rng):
    asymmetry = rng.uniform(3, 6) * rng.choice([-1, 1])
    return (asymmetry + 1.5 * u) ** 2 / (1 + (1.5 * u) ** 2) * np.exp(-(u**2) / 40)


def pair_continuum(u, rng):
    """Two-particle phase space above a threshold, with no end."""
    energy = np.maximum(1 + (u + 1) / rng.uniform(4, 8), 1)
    return np.sqrt(1 - energy**-2) * (2 + energy**-2) * energy ** rng.choice([-2.0, 0.0, 1.0])


def exponential_tail(u, rng):
    """A Gaussian convolved with a one-sided exponential."""
    return exponnorm.pdf(1.5 * u * rng.choice([-1, 1]), rng.uniform(0.7, 2))


def weibull(u, rng):
    return weibull_min.pdf(u + 2, rng.uniform(1.7, 4), scale=2.4)


def trapezoid(u, rng):
    top = rng.uniform(0.4, 1.2)
    return np.interp(u, [-2.2, -top, top, 2.2], [0, 1, rng.uniform(0.7, 1.3), 0])


def cubic_lattice(u, rng):
    """The density of states in three dimensions, with its two kinks."""
    momenta = (np.arange(64) + 0.5) * np.pi / 64
    return np.mean([square_lattice(2.4 * u - np.cos(k), rng) for k in momenta], axis=0)


def doniach_sunjic(u, rng):
    """The asymmetric line of photoemission, its tail cut off far away."""
    alpha, y = rng.uniform(0.05, 0.2), 1.4 * u * rng.choice([-1, 1])
    line = np.cos(np.pi * alpha / 2 + (1 - alpha) * np.arctan(y)) / (1 + y**2) ** ((1 - alpha) / 2)
    return line * np.exp(-np.hypot(y, 5) / 20)


def squared_lorentzian(u, rng):
    return (1 + u**2 / 2) ** -2.0 * np.exp(rng.uniform(-0.5, 0.5) * np.arctan(u))


def smooth_onset(u, rng):
    """A continuum that starts quadratically and levels off, with no end."""
    y = np.maximum(u + 1.5, 0) / rng.uniform(1, 3)
    return y**2 / (1 + y**2) * (1 + y / 4) ** rng.uniform(-1, 0.5)


CLASSIC = (gaussian, lorentzian, semicircle)  # in every suite, and each is a unit of the model
SEEN = (*CLASSIC, squared_lorentzian)  # The last is a Student unit.
CONTINUA = (fermi_step, pair_continuum, smooth_onset)
_TUNING = (lognormal, sech_squared, triangle, split_gaussian, fermi_step)
_CHECKING = (voigt, gumbel, skew_normal, raised_cosine, square_lattice, fano, pair_continuum)
_REPORT = (
    exponential_tail,
    weibull,
    trapezoid,
    cubic_lattice,
    doniach_sunjic,
    squared_lorentzian,
    smooth_onset,
)
SUITES = {
    "tuning": (1000, CLASSIC + _TUNING),
    "checking": (2000, CLASSIC + _CHECKING),
    "report": (3000, CLASSIC + _REPORT),
}
KERNELS = (
    "KallenLehmann",
    "Laplace",
    "BosonTime",
    "BosonMatsubara",
    "FermionTime",
    "FermionMatsubara",
)


@dataclass(frozen=True)
class Case:
    family: str
    noise: float
    correlated: bool
    data: adsdl.Correlator
    kernel: kernels.Kernel
    omega: np.ndarray
    truth: np.ndarray
    scored_share: float = 1.0  # of the grid, from its low end
    classes: tuple[str, ...] = ()  # those of the atlas that hold the same physics

    @property
    def scored(self):
        """Where on `omega` errors and bands count."""
        return np.linspace(0, 1, len(self.omega)) <= self.scored_share

    def error(self, rho):
        """The relative L2 error."""
        misfit, truth = (rho - self.truth)[self.scored], self.truth[self.scored]
        return float(np.linalg.norm(misfit) / np.linalg.norm(truth))


def suite(name, repeats):
    """Each family on each kernel, `repeats` times, with 1, 2 and 3 features in turn."""
    seed, families = SUITES[name]
    return [
        make_case(
            np.random.default_rng([seed, r, f, k]), family, kernel, 1 + (r + f + k) % 3, families
        )
        for r in range(repeats)
        for f, family in enumerate(families)
        for k, kernel in enumerate(KERNELS)
    ]


def make_case(rng, family, kernel_name, features, families):
    top = rng.uniform(6, 12)
    kernel, x = _kernel_and_points(rng, kernel_name, top)
    omega = np.linspace(-top if kernel.two_sided else 0, top, rng.choice([301, 401, 501]))
    edges = np.linspace(omega[0], omega[-1], _FINE * (len(omega) - 1) + 1)
    fine = (edges[1:] + edges[:-1]) / 2
    both = np.concatenate([fine, omega])

    span = top * rng.uniform(0.55, 1)  # People often give a grid far wider than the spectrum.
    low, high = (-0.5 * span, 0.5 * span) if kernel.two_sided else (0.08 * span, 0.68 * span)
    centres = np.zeros(2)
    while len(centres) != features or (np.diff(centres) < 0.2 * (high - low)).any():
        centres = np.sort(rng.uniform(low, high, features))
    peaked = [shape for shape in families if shape not in CONTINUA]
    is_mixed = rng.random() < 0.25  # then one feature is of the family, and the others of any
    own = features - 1 if family in CONTINUA else rng.integers(features)
    y = np.abs(both) / (rng.uniform(0.02, 0.2) * span)
    onset = (-np.expm1(-y), y / (1 + y), y**2 / (1 + y**2), y)[rng.integers(4)]  # ρ(0) = 0
    rho = np.zeros_like(both)
    for index, centre in enumerate(centres):
        shape = family
        if index != own and (is_mixed or family in CONTINUA):
            shape = peaked[rng.integers(len(peaked))]
        width = (high - low) * np.exp(rng.uniform(np.log(0.03), np.log(0.16)))
        part = shape((both - centre) / width, rng)
        if not kernel.two_sided:
            part = part * onset
        weight = rng.uniform(0.25, 1) * (2.5 if shape in CONTINUA else 1)
        rho += weight * part / (part[: len(fine)].sum() * (fine[1] - fine[0]))

    exact = kernel(x[:, None], fine) @ rho[: len(fine)] * (fine[1] - fine[0])
    noise, correlated, data = measure(rng, x, exact, True if kernel_name == "Laplace" else None)
    return Case(family.__name__, noise, correlated, data, kernel, omega, rho[len(fine) :])


def measure(rng, x, exact, relative=None):
    """A random noise level, whether the noise is correlated, and the noisy data.

    Errors are `relative` to each value, or else to the largest. None leaves that to chance.
    """
    noise, correlated = 10.0 ** rng.choice([-3, -4, -5]), bool(rng.random() < 0.4)
    if relative is None:
        relative = rng.random() < 0.5
    errors = noise * (np.abs(exact) if relative else np.full(len(x), np.abs(exact).max()))
    distance = np.abs(np.subtract.outer(np.arange(len(x)), np.arange(len(x))))
    covariance = np.outer(errors, errors) * (rng.uniform(0.5, 0.9) * correlated) ** distance
    real, imaginary = (np.linalg.cholesky(covariance) @ rng.normal(size=(len(x), 2))).T
    values = exact + real + (1j * imaginary if np.iscomplexobj(exact) else 0)
    data = adsdl.Correlator(x, values, *((None, covariance) if correlated else (errors, None)))
    return noise, correlated, data


def _kernel_and_points(rng, name, top):
    count = int(rng.integers(32, 101))
    beta = rng.uniform(30, 200) / top
    index = np.arange(count)
    if name == "KallenLehmann":
        return kernels.KallenLehmann(), (index + 1) * top / count
    if name == "Laplace":
        return kernels.Laplace(), (index + 1) * rng.uniform(20, 60) / top / count
    if name == "BosonTime":
        return kernels.BosonTime(beta / 2), np.linspace(0, beta / 2, count)
    if name == "BosonMatsubara":
        return kernels.BosonMatsubara(), 2 * np.pi * index / beta
    if name == "FermionTime":
        return kernels.FermionTime(beta), np.linspace(0, beta, count)
    return kernels.FermionMatsubara(), (2 * index + 1) * np.pi / beta
