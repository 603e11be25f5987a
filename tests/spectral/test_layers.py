"""The hand-written backward and the quadrature of the peaks and smooth models."""

import numpy as np
import pytest
from scipy.special import voigt_profile

from adsdl import check_gradient, kernels
from adsdl.engine.quadrature import trapezoid_weights
from adsdl.spectral.models.auto.kinds import KINDS, LINE
from adsdl.spectral.models.auto.layer import fit_layer, sample_layer
from adsdl.spectral.models.auto.layer_fits import Layers
from adsdl.spectral.models.auto.smooth import PRIORS, Mesh, fit_smooth
from adsdl.spectral.problem.prepare import prepare
from tests.spectral.problems import FERMION, gaussian, grid_for, mock

KERNEL = kernels.BosonTime(5)


@pytest.fixture(scope="module")
def inversion():
    data = mock(KERNEL, lambda omega: omega * gaussian(omega, 2.5, 0.7))
    return prepare(data, KERNEL, np.linspace(0, 6, 12001))


def residuals_and_jacobian(problem):
    def at(parameters):
        fit_layer(
            problem, parameters, len(problem.target), 0, 1.0, True, np.inf
        )  # No steps: it only linearises.
        return problem.series @ problem.moments, problem.jacobian.copy()

    return at


@pytest.mark.parametrize("name", KINDS)
def test_jacobian_of_each_kind(inversion, name):
    if name.startswith("lower"):  # These are only offered where ω takes both signs.
        inversion = prepare(mock(), FERMION, grid_for(FERMION))
    layers = Layers.of(inversion)
    problem = layers.problem(layers.layer((name, "Gaussian")))
    parameters = np.random.default_rng(0).normal(0, 0.5, len(problem.offset))
    assert check_gradient(residuals_and_jacobian(problem), parameters) < 1e-6


@pytest.mark.parametrize("name", KINDS)
def test_quadrature_agrees_with_a_sum_on_a_fine_grid(inversion, name):
    layers, omega = Layers.of(inversion), inversion.given
    layer = layers.layer((name,))
    problem = layers.problem(layer)
    parameters = np.random.default_rng(1).normal(0, 0.5, len(problem.offset))
    rho, weights = np.zeros(len(omega)), trapezoid_weights(omega)
    sample_layer(layer, parameters, problem.offset, omega, weights, rho)
    expected = inversion.equations.rows(omega[1:]) @ (weights * rho)[1:]
    rows = residuals_and_jacobian(problem)(parameters)[0]
    fitted = inversion.equations.whitening.undo(inversion.table.basis @ rows)
    np.testing.assert_allclose(fitted, expected, atol=2e-4 * expected.max())


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("Gaussian", lambda u, r: np.exp(-(u**2) / 2)),
        ("Lorentzian", lambda u, r: 1 / (1 + u**2)),
        ("Voigt peak", lambda u, r: voigt_profile(u, 1, np.exp(-0.8))),
        ("semicircle", lambda u, r: np.sqrt(np.maximum(4 - u**2, 0))),
        (
            "Breit-Wigner",
            lambda u, r: (u + r) / ((r**2 + 1 - (u + r) ** 2) ** 2 + 4 * (u + r) ** 2),
        ),
    ],
)
def test_named_shapes_are_what_they_say(inversion, name, formula):
    layers, omega = Layers.of(inversion), inversion.given
    layer = layers.layer((name,))
    parameters, rho = np.zeros(layer.mixing.shape[2]), np.zeros(len(omega))
    parameters[0] = -10  # no onset
    sample_layer(layer, parameters, 0 * parameters, omega, trapezoid_weights(omega), rho)
    width = layers.typical_width(1)
    expected = formula((omega - layers.centre) / width, layers.centre / width)
    expected *= layers.total / np.trapezoid(expected, omega)
    assert np.linalg.norm(rho - expected) < 0.01 * np.linalg.norm(expected)


def test_a_line_keeps_its_weight_and_position_on_a_coarse_grid(inversion):
    layers, omega = Layers.of(inversion), 5 * np.array([0, 1, 2.2, 4, 6])
    layer, rho = layers.layer((LINE,)), np.zeros(5)
    zeros = np.zeros(layer.mixing.shape[2])
    sample_layer(layer, zeros, zeros, omega, trapezoid_weights(omega), rho)
    assert np.trapezoid(rho, omega) == pytest.approx(layers.total)
    assert np.trapezoid(omega * rho, omega) == pytest.approx(layers.total * layers.centre)


@pytest.mark.parametrize("prior", sorted(set(PRIORS)))
def test_jacobian_of_smooth_models(inversion, prior):
    problem = Mesh.of(inversion, prior.zoom).problem(prior)

    def at(parameters):
        fit_smooth(problem, parameters, len(problem.target), 0, 1.0, True, np.inf)
        return problem.matrix @ problem.values, problem.jacobian.copy()

    assert check_gradient(at, np.random.default_rng(2).normal(0, 0.5, len(problem.offset))) < 1e-6
