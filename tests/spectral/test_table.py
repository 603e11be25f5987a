"""The kernels, and their compressed table, against the plain formulas."""

from dataclasses import replace

import numpy as np
import pytest

from adsdl import Correlator, kernels
from adsdl.spectral.models.mixture.network.layer import Tables
from adsdl.spectral.problem.equations import Component
from adsdl.spectral.problem.prepare import prepare
from adsdl.spectral.problem.problem import Problem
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
    problem = prepare(data, kernel, grid_for(kernel))
    table, units = problem.table, problem.equations
    omega = np.linspace(table.edges[0] * units.frequency, 6, 2001)[:-1] + 1e-3
    for weights in (rho(omega) * np.diff(omega)[0], 0.01 * (np.abs(omega - 1) < 0.2)):
        misses = (kernel(data.x[:, None], omega) @ weights - data.values) / data.errors
        rows = table(omega / units.frequency) @ weights / units.weight
        compressed = np.sum((rows - table.target) ** 2) + table.leftover
        assert compressed == pytest.approx(np.sum(np.abs(misses) ** 2), rel=1e-6, abs=0.5)
    assert len(table.target) < 30


def test_components_and_linear_terms():
    """Two lines under different kernels and a constant come back from the general problem."""
    kernel, t = kernels.Laplace(), np.arange(1.0, 25)
    values = np.exp(-0.4 * t) + 0.5 * (-1) ** t * np.exp(-0.7 * t) + 0.01
    plain = prepare(Correlator(t, np.exp(-0.4 * t), 1e-7), kernel, np.linspace(0.1, 3, 9)).equations
    alternating = Component(kernels.Custom(lambda x, w: (-1) ** x * kernel(x, w)))
    equations = replace(
        plain,
        numbers=replace(plain.numbers, values=values),
        components=(*plain.components, alternating),
        terms=(np.ones(len(t)),),
    )
    lines, fitted = Problem.of(equations).lines, 0
    for component, (weight, energy) in enumerate([(1, 0.4), (0.5, 0.7)]):
        positions, weights = (
            a[lines.components == component] for a in (lines.positions, lines.weights)
        )
        assert weights.sum() * equations.weight == pytest.approx(weight, rel=1e-3)
        assert np.average(positions, weights=weights) * equations.frequency == pytest.approx(
            energy, rel=1e-3
        )
        fitted += equations.rows(positions, component) @ weights
    assert equations.amplitudes(values - fitted)[0] == pytest.approx([0.01], rel=1e-3)


def test_hat_integrals_are_exact():
    kernel = kernels.FermionTime(10)
    problem = prepare(mock(), kernel, grid_for(kernel))
    table, layers = problem.table, Tables.of(problem)
    coarse, fine = np.array([-6, -1, 0.3, 2, 6]), np.linspace(-6, 6, 60001)
    values = np.array([0.2, 1, 0.1, 3, 0.5])
    expected = np.trapezoid(table(fine) * np.interp(fine, coarse, values), fine)
    np.testing.assert_allclose(values @ layers.hat_integrals(coarse), expected, atol=1e-2)
