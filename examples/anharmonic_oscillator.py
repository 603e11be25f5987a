"""Real Monte Carlo noise: the levels of an anharmonic oscillator from its path integral.

H = p²/2 + x²/2 + x⁴ is simulated on a periodic lattice. ⟨x(t) x(0)⟩ has a line at each odd level,
which is compared with the exactly diagonalised transfer matrix of the same lattice.
"""

import numpy as np

import adsdl

SPACING, SITES = 0.125, 64


def potential(x):
    square = x * x
    return square / 2 + square * square


def simulate(chains=300, sweeps=400, seed=0):
    """One correlator from each of many independent Metropolis chains."""
    rng = np.random.default_rng(seed)
    paths = np.zeros((chains, SITES))
    power = np.zeros((chains, SITES // 2 + 1))
    warm_up = 100
    for sweep in range(warm_up + sweeps):
        for parity in (0, 1):  # Even sites touch only odd ones, so each half moves at once.
            middle = (np.roll(paths, 1, axis=1) + np.roll(paths, -1, axis=1))[:, parity::2] / 2
            old = paths[:, parity::2]
            # The proposal is an over-relaxed draw from the kinetic term; the potential decides.
            new = (
                middle - 0.6 * (old - middle) + rng.normal(0, 0.8 * (SPACING / 2) ** 0.5, old.shape)
            )
            accept = rng.exponential(size=old.shape) > SPACING * (potential(new) - potential(old))
            paths[:, parity::2] = np.where(accept, new, old)
        if sweep >= warm_up:
            power += np.abs(np.fft.rfft(paths)) ** 2
    return np.fft.irfft(power) / (SITES * sweeps)


def exact_first_line():
    """E₁ − E₀ and |⟨1|x|0⟩|²."""
    x = np.linspace(-4, 4, 400)
    action = (x[:, None] - x) ** 2 / (2 * SPACING) + SPACING * (
        potential(x)[:, None] + potential(x)
    ) / 2
    values, states = np.linalg.eigh(np.exp(-action))
    return np.log(values[-1] / values[-2]) / SPACING, (states[:, -1] @ (x * states[:, -2])) ** 2


def fit(seed=0):
    period = SPACING * SITES
    data = adsdl.Correlator.from_samples(SPACING * np.arange(SITES), simulate(seed=seed))
    return adsdl.reconstruct(data.folded(period), adsdl.kernels.Laplace(period))


if __name__ == "__main__":
    print(fit())
    print("Exact: the first line is at {:.4f}, with weight {:.4f}.".format(*exact_first_line()))
