"""Chapter 7: a new representation of ρ, with its own backward, from outside the package."""

from dataclasses import dataclass

import numpy as np

import adsdl
from adsdl.spectral.mocks import breit_wigner_mock


@dataclass(frozen=True)
class Resonances:
    masses: tuple  # a guess for each

    def start(self, grid, rng):
        guess = np.log(np.outer([0.5, 1, 0.3], self.masses))
        return (guess + rng.normal(0, 0.1, guess.shape)).ravel()

    def terms(self, parameters, grid):
        strength, mass, width = np.exp(parameters).reshape(3, -1, 1)
        u, v = grid.omega**2 - mass**2, width * grid.omega
        t = strength * grid.omega / (u**2 + v**2)
        return t, 4 * t * u * mass**2 / (u**2 + v**2), -2 * t * v**2 / (u**2 + v**2)

    def forward(self, parameters, grid):
        return self.terms(parameters, grid)[0].sum(axis=0)

    def backward(self, parameters, grid, rho_gradient):
        return np.vstack(self.terms(parameters, grid)) @ rho_gradient


model, rng = Resonances((1.5, 4.0)), np.random.default_rng(0)
omega = np.linspace(0.1, 10, 50)
grid, c = adsdl.Grid(omega, position=omega, envelope=omega), rng.normal(size=50)


def value_and_gradient(parameters):
    return c @ model.forward(parameters, grid), model.backward(parameters, grid, c)


assert adsdl.check_gradient(value_and_gradient, model.start(grid, rng)) < 1e-6


mock = breit_wigner_mock(noise=1e-4)
spectrum = adsdl.reconstruct(mock.data, mock.kernel, mock.omega, model)
print(spectrum)
assert spectrum.chi2 / spectrum.points < 1.3 and mock.error(spectrum.rho) < 0.2

print(f"Relative L2 error of ρ: {mock.error(spectrum.rho):.3f}")
