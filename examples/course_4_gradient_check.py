"""Chapter 4: the error of a gradient against the step, with and without a planted bug."""

import numpy as np

import adsdl
from adsdl.io.figures import BLUE, VERMILION, panels, save_figure
from adsdl.spectral.mocks import breit_wigner_mock

omega = 0.5 * np.arange(1, 21)
mock = breit_wigner_mock(omega=omega)
integral = mock.kernel(mock.data.x[:, None], omega) * 0.5
theta = np.log(np.expm1(1.1 * mock.rho))  # a spectrum that is 10% too high


def loss(theta, bug=False):
    fitted = integral @ np.logaddexp(0, theta)
    ratio = (fitted - mock.data.values) / fitted
    fitted_gradient = 2 * ratio if bug else 2 * ratio - ratio**2
    return ratio**2 @ fitted, integral.T @ fitted_gradient / (1 + np.exp(-theta))


def error(function, h):
    steps = h * np.eye(len(theta))
    differences = [(function(theta + s)[0] - function(theta - s)[0]) / (2 * h) for s in steps]
    gradient = function(theta)[1]
    return np.abs(gradient - differences).max() / np.abs(gradient).max()


def buggy(theta):
    return loss(theta, bug=True)


assert error(loss, 1e-5) < 1e-8 and error(buggy, 1e-5) > 0.01


assert adsdl.check_gradient(loss, theta) < 1e-6
assert np.isclose(adsdl.check_gradient(buggy, theta), error(buggy, 1e-6))

print(f"Correct gradient: {adsdl.check_gradient(loss, theta):.1e}")
print(f"Planted bug:      {adsdl.check_gradient(buggy, theta):.1e}")

sizes = np.logspace(-13, 0, 53)
(ax,) = panels(None, 1, (5.5, 3.6))
ax.loglog(sizes, [error(loss, h) for h in sizes], color=BLUE, label="correct")
ax.loglog(sizes, [error(buggy, h) for h in sizes], "--", color=VERMILION, label="planted bug")
ax.set(xlabel="step h", ylabel="relative error of the gradient")
ax.legend(frameon=False, loc="lower left")
save_figure(ax, "gradient_check.png")
print("The figure is in gradient_check.png.")
