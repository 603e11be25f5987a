import numpy as np
import pytest
from scipy.optimize import least_squares

from adsdl.engine.gauss_newton import CONVERGED, NOT_FINITE, LeastSquares, minimise


@pytest.mark.parametrize("shape", [(5, 40), (12, 3)])
def test_linear_problem_gives_the_gaussian_posterior(shape):
    rng = np.random.default_rng(1)
    matrix, target = 30 * rng.normal(size=shape), rng.normal(size=shape[0])
    parameters = rng.normal(size=shape[1])
    problem = LeastSquares(lambda p: matrix @ p - target, lambda p: matrix)
    minimum = minimise(problem, parameters, shape[0], 100, 1e-9, True)
    precision = matrix.T @ matrix + np.eye(shape[1])
    assert minimum.status == CONVERGED
    np.testing.assert_allclose(parameters, np.linalg.solve(precision, matrix.T @ target), atol=1e-9)
    assert minimum.log_determinant == pytest.approx(np.linalg.slogdet(precision)[1])


def test_curved_valley_agrees_with_scipy():
    def residuals(p):
        return np.array([1e4 * (p[1] - p[0] ** 2), 3 * (1 - p[0])])

    parameters = np.array([-1.2, 1.0])
    expected = least_squares(lambda p: np.r_[residuals(p), p], [0.7, 0.5], ftol=1e-15, xtol=1e-15)
    problem = LeastSquares(residuals, lambda p: np.array([[-2e4 * p[0], 1e4], [-3, 0]]))
    assert minimise(problem, parameters, 2, 100, 1e-10, True).status == CONVERGED
    np.testing.assert_allclose(parameters, expected.x, atol=1e-4)


@pytest.mark.parametrize(("value", "slope"), [(np.nan, 1.0), (1.0, np.nan)])
def test_nan_stops_the_fit(value, slope):
    problem = LeastSquares(lambda p: np.array([value]), lambda p: np.array([[slope]]))
    assert minimise(problem, np.zeros(1), 1, 100, 1e-3, True).status == NOT_FINITE
