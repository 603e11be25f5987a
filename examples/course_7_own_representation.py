"""Chapter 7: a new representation of ρ, with its own backward, from outside the package."""

import numpy as np

import adsdl
from adsdl.spectral.mocks import breit_wigner_mock


class Resonances:
    def __init__(self, masses):
        self.masses = np.array(masses, dtype=float)

    def start(self, grid, rng):
        guess = np.log([0.1 * np.ones_like(self.masses), self.masses, 0.2 * self.masses])
        return (guess + rng.normal(0, 0.1, guess.shape)).ravel()

    def terms(self, parameters, grid):
        height, mass, width = np.exp(parameters).reshape(3, -1, 1)
        u = (grid.omega - mass) / width
        return height * grid.omega / (1 + u**2), u, mass / width

    def forward(self, parameters, grid):
        return self.terms(parameters, grid)[0].sum(axis=0)

    def backward(self, parameters, grid, rho_gradient):
        t, u, ratio = self.terms(parameters, grid)
        s = 2 * u * t / (1 + u**2)
        return np.vstack([t, s * ratio, s * u]) @ rho_gradient


model, rng = Resonances([1.5, 4.0]), np.random.default_rng(0)
omega = np.linspace(0.1, 10, 50)
grid, c = adsdl.Grid(omega, position=omega, envelope=omega), rng.normal(size=50)


def value_and_gradient(parameters):
    return c @ model.forward(parameters, grid), model.backward(parameters, grid, c)


assert adsdl.check_gradient(value_and_gradient, model.start(grid, rng)) < 1e-6


mock = breit_wigner_mock(noise=1e-3)
spectrum = adsdl.reconstruct(mock.data, mock.kernel, mock.omega, model)
print(spectrum)
assert spectrum.chi2 / spectrum.points < 1.3

print(f"Relative L2 error of ρ: {mock.error(spectrum.rho):.3f}")
