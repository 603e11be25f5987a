"""Small mock problems, summed on a fine grid by plain NumPy."""

import numpy as np

import adsdl
from adsdl import kernels
from adsdl.spectral.data.numbers import Numbers

INDEX = np.arange(40)
POINTS = {
    kernels.KallenLehmann(): 0.15 * (INDEX + 1),
    kernels.Laplace(): 0.15 * (INDEX + 1),
    kernels.Laplace(period=8): 0.2 * INDEX,
    kernels.BosonTime(5): np.linspace(0, 5, 40),
    kernels.BosonMatsubara(): 2 * np.pi * INDEX / 20,
    kernels.FermionTime(10): np.linspace(0, 10, 40),
    kernels.FermionMatsubara(): (2 * INDEX + 1) * np.pi / 10,
}
FERMION = kernels.FermionTime(10)


def gaussian(omega, centre, width):
    return np.exp(-0.5 * ((omega - centre) / width) ** 2) / (width * np.sqrt(2 * np.pi))


def two_bumps(omega):
    return 0.4 * gaussian(omega, -1.2, 0.4) + 0.6 * gaussian(omega, 1.5, 0.6)


def grid_for(kernel):
    return np.linspace(-6 if kernel.two_sided else 0, 6, 241)


def mock(kernel=FERMION, rho=two_bumps, noise=1e-4, seed=0, x=None, support=None):
    """A correlator whose errors are `noise` times its largest value."""
    x = POINTS[kernel] if x is None else x
    edges = np.linspace(*(support or grid_for(kernel)[[0, -1]]), 6001)
    fine = (edges[1:] + edges[:-1]) / 2
    exact = kernel(x[:, None], fine) @ rho(fine) * (edges[1] - edges[0])
    error = noise * np.abs(exact).max()
    real, imaginary = np.random.default_rng(seed).normal(0, error, (2, len(x)))
    return adsdl.Correlator(
        x, exact + real + (1j * imaginary if np.iscomplexobj(exact) else 0), error
    )


def l2_error(rho, truth):
    return np.linalg.norm(rho - truth) / np.linalg.norm(truth)


def whitening_of(data):
    """Of `real_parts(data.values)`, for data whose x rise."""
    return Numbers.of(data, kernels.Kernel(), False, False).noise(data, exact=0)[0]
