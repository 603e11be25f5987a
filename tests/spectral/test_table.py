"""The kernels, and their compressed table, against the plain formulas."""

import numpy as np
import pytest

from adsdl import kernels
from adsdl.spectral.problem.prepare import prepare
from tests.spectral.problems import POINTS, gaussian, grid_for, mock

T, W = np.linspace(0, 3, 7)[:, None], np.linspace(0.1, 5, 9)


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (kernels.KallenLehmann(), W / np.pi / (W**2 + T**2)),
        (kernels.Laplace(), np.exp(-W * T)),
        (kernels.Laplace(3), np.exp(-W * T) + np.exp(-W * (3 - T))),
        (kernels.BosonTime(3), np.cosh(W * (T - 1.5)) / np.sinh(1.5 * W)),
        (kernels.BosonMatsubara(), 2 * W / (W**2 + T**2)),
        (kernels.FermionTime(3), np.exp(-W * T) / (1 + np.exp(-3 * W))),
        (kernels.FermionMatsubara(), 1 / (1j * T - W)),
    ],
)
def test_formulas(kernel, expected):
    np.testing.assert_allclose(kernel(T, W), expected, rtol=1e-13)


@pytest.mark.parametrize("kernel", POINTS, ids=repr)
def test_compressed_chi2_is_the_full_chi2(kernel):
    def rho(omega):
        return np.abs(omega) * gaussian(omega, 2, 0.5)

    data = mock(kernel, rho)
    table = prepare(data, kernel, grid_for(kernel)).inversion.table
    omega = np.linspace(table.edges[0], 6, 2001)[:-1] + 1e-3
    for weights in (rho(omega) * np.diff(omega)[0], 0.01 * (np.abs(omega - 1) < 0.2)):
        full = np.sum(
            np.abs((kernel(data.x[:, None], omega) @ weights - data.values) / data.errors) ** 2
        )
        compressed = np.sum((table(omega) @ weights - table.target) ** 2) + table.leftover
        assert compressed == pytest.approx(full, rel=1e-6, abs=0.5)
    assert len(table.target) < 30


def test_hat_integrals_are_exact():
    kernel = kernels.FermionTime(10)
    table = prepare(mock(), kernel, grid_for(kernel)).inversion.table
    coarse, fine = np.array([-6, -1, 0.3, 2, 6]), np.linspace(-6, 6, 60001)
    values = np.array([0.2, 1, 0.1, 3, 0.5])
    expected = np.trapezoid(table(fine) * np.interp(fine, coarse, values), fine)
    np.testing.assert_allclose(table.integrals(coarse) @ values, expected, atol=1e-2)
