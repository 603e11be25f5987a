"""Mock towers of 40 states, measured by one or more operators with correlated, growing noise."""

from dataclasses import dataclass

import numpy as np

import adsdl

STATES = 40
N = np.arange(STATES)


def _two_particle(rng):
    """Single hadrons among weak scattering states, as Nπ among the nucleon's excitations."""
    momenta = rng.uniform(0.8, 1.5) * np.sqrt(np.arange(1, 25))
    pairs = np.hypot(0.5, momenta) + np.hypot(3, momenta) - 3
    rises = np.concatenate([1.9 * np.arange(16) ** 0.85, pairs]) / pairs[0]
    strengths = np.append(np.ones(16), np.full(24, rng.uniform(0.08, 0.4)))
    return np.sort(rises), strengths[np.argsort(rises)]


# Each gives the levels above the lowest, in units of about the first gap, and their strengths.
SPACINGS = {
    "even": lambda rng: (1.0 * N, 1),
    "Regge": lambda rng: (
        (np.sqrt(1 + (slope := rng.uniform(0.7, 3)) * N) - 1) / (np.sqrt(1 + slope) - 1),
        1,
    ),
    "box": lambda rng: (((N + 1) ** rng.uniform(1.2, 1.8) - 1) / 2, 1),
    "random": lambda rng: (np.append(0, np.cumsum(rng.gamma(4, 1 / 4, STATES - 1))), 1),
    "two-particle": _two_particle,
}
TWISTS = ("plain", "plain", "weak ground state", "close pair")


@dataclass(frozen=True)
class Mock:
    spacing: str
    twist: str
    energies: np.ndarray
    overlaps: np.ndarray  # (states, operators)
    period: float | None
    t: np.ndarray
    samples: np.ndarray  # (samples, times, operators, operators)

    @property
    def data(self):
        samples = self.samples if self.samples.shape[-1] > 1 else self.samples[..., 0, 0]
        return adsdl.Correlator.from_samples(self.t, samples)


def mock(seed, operators=1, samples=None):
    rng = np.random.default_rng([operators, seed])
    spacing, twist = list(SPACINGS)[seed % 5], TWISTS[seed // 5 % 4]
    rises, strengths = SPACINGS[spacing](rng)
    if twist == "close pair":
        below = rng.integers(3)
        rises[below + 1 :] -= np.diff(rises)[below] * rng.uniform(0.65, 0.88)
    gap = rng.uniform(0.2, 0.55) / operators**0.3
    energies = np.exp(rng.uniform(np.log(0.15), np.log(1.3))) + gap * rises

    shape = (STATES, operators)
    overlaps = np.exp(rng.normal(0, 0.35, shape)) if operators == 1 else rng.normal(size=shape)
    overlaps *= np.exp(np.outer(np.log1p(rises), rng.uniform(-0.6, 0.5, operators)))
    overlaps *= np.sqrt(strengths * np.ones(STATES))[:, None] * 10 ** rng.uniform(-1, 1, operators)
    if twist == "weak ground state":
        overlaps[0] *= 10 ** rng.uniform(-0.8, -0.3)

    last = int(rng.integers(16, 33))
    period = 2.0 * last if rng.random() < 0.4 else None
    t = np.arange(float(rng.integers(1, 4)), last + 1)
    decays = adsdl.kernels.Laplace(period)(t[:, None], energies)
    exact = np.einsum("tn,na,nb->tab", decays, overlaps, overlaps)
    count = samples or int(rng.integers(200, 601))
    noise = 10 ** rng.uniform(-4, -2.7) * np.exp(
        rng.choice([0, 0.5, 1]) * rng.uniform(0.1, 0.3) * t
    )
    return Mock(spacing, twist, energies, overlaps, period, t, measured(rng, exact, noise, count))


def measured(rng, exact, noise, count):
    """Samples whose mean has this relative noise, correlated in time and between the elements."""
    steps, size = np.arange(len(exact)), exact.shape[-1]
    memory, white = rng.uniform(0.6, 0.95), 10 ** rng.uniform(-2, -1)
    in_time = (1 - white) * memory ** np.abs(steps[:, None] - steps) + white * np.eye(len(steps))
    draws = rng.standard_normal((count, size, size, len(steps))) @ np.linalg.cholesky(in_time).T
    draws = np.moveaxis(draws + draws.swapaxes(1, 2), -1, 1) / 2
    # A Wishart matrix fluctuates as √C g √C; the floor is noise that no operator can avoid.
    diagonal = np.sqrt(np.einsum("taa->ta", exact))
    values, vectors = np.linalg.eigh(exact / diagonal[:, :, None] / diagonal[:, None])
    roots = (
        diagonal[..., None] * vectors * np.sqrt(np.maximum(values, 0) + 0.03 * (size > 1))[:, None]
    )
    return exact + (noise * count**0.5)[:, None, None] * (roots @ draws @ roots.swapaxes(1, 2))
