"""Course, chapter 5: the derivative of an eigenvalue, and Gauss-Newton in data space."""

import numpy as np
from scipy.linalg import eigh

import adsdl
from adsdl.engine.gauss_newton import LeastSquares, minimise
from adsdl.holography.galerkin import Mesh, levels_forward, masses_backward

cells, end = 400, 6.0
dz = end / cells
z = dz * (np.arange(cells) + 0.5)
right, left = np.eye(cells, cells - 1), np.eye(cells, cells - 1, -1)  # v = 0 at both ends
mean, slope = (right + left) / 2, (right - left) / dz


def masses_and_derivative(dilaton):
    """Three masses of spin 1, and ∂m/∂Φ at each midpoint."""
    weight = dz * np.exp(-dilaton) / z
    K, M = slope.T * weight @ slope, np.diag(weight @ mean)
    squares, v = eigh(K, M, subset_by_index=(0, 2))
    d_squares = weight * (squares * (mean @ v**2) - (slope @ v) ** 2).T
    masses = np.sqrt(squares)
    return masses, d_squares / (2 * masses[:, None])


def shapes(z):
    """The dilaton is z² plus these eight functions, each times a parameter."""
    return np.sin(np.outer(z, np.arange(1, 9) / 3)) / np.arange(1, 9)


def plain(theta):
    masses, d_dilaton = masses_and_derivative(z**2 + shapes(z) @ theta)
    return masses, d_dilaton @ shapes(z)  # the chain rule


theta = np.full(8, 0.1)
mismatch = adsdl.check_gradient(plain, theta, step=1e-4)
print(f"The eigenvalues' Jacobian against central differences: {mismatch:.0e}")
assert mismatch < 1e-5


mesh = Mesh(np.array([0.0, end]), degree=36, spin=1)


def library(theta):
    levels = levels_forward(mesh, mesh.z**2 + shapes(mesh.z) @ theta, count=3)
    return levels.masses, masses_backward(levels) @ shapes(mesh.z)


for ours, theirs in zip(plain(theta), library(theta), strict=True):
    assert np.allclose(ours, theirs, atol=2e-3)


measured, error = np.array([2.1, 2.85, 3.5]), 0.01


def residuals(theta):
    return (library(theta)[0] - measured) / error


def jacobian(theta):
    return library(theta)[1] / error


theta = np.zeros(8)
for step in range(12):
    r, J = residuals(theta), jacobian(theta)
    print(f"step {step:2}: χ² + prior = {r @ r + theta @ theta:.8f}")
    in_parameter_space = np.linalg.solve(J.T @ J + np.eye(8), J.T @ (J @ theta - r))
    theta = J.T @ np.linalg.solve(J @ J.T + np.eye(3), J @ theta - r)
    assert np.allclose(theta, in_parameter_space)
assert np.abs(residuals(theta)).max() < 0.1


found = np.zeros(8)
minimum = minimise(
    LeastSquares(residuals, jacobian), found, rows=3, max_steps=50, tolerance=1e-12, anneal=True
)
print(f"minimise: χ² + prior = {minimum.chi2 + minimum.prior_cost:.8f} in {minimum.steps} steps")
assert np.allclose(found, theta, atol=1e-5)


G = J @ J.T + np.eye(3)
covariance = np.eye(8) - J.T @ np.linalg.solve(G, J)
assert np.isclose(np.linalg.slogdet(G)[1], minimum.log_determinant, atol=1e-3)
assert np.isclose(np.linalg.eigvalsh(covariance), 1).sum() == 5
print("Variances along the principal directions:", np.linalg.eigvalsh(covariance).round(4))
