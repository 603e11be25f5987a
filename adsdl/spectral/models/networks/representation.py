"""What `reconstruct` needs from a representation of ρ, whether built in or a user's own."""

from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.spectral.problem.line_fit import Survey
from adsdl.spectral.problem.problem import GridProblem


@dataclass(frozen=True)
class Grid:
    """Where ρ is wanted. A representation that uses only the last two works in any units.

    Attributes
    ----------
    omega
        The frequencies, in the user's units.
    position
        The same points on a scale from −1 to 1, stretched where the spectrum has its weight.
    envelope
        A featureless positive spectrum with about the right total weight. It carries the units of
        ρ, the default model, and the factor ω of a bosonic kernel.
    """

    omega: Array
    position: Array
    envelope: Array

    @classmethod
    def of(cls, problem: GridProblem, survey: Survey) -> Self:
        """The grid of a problem, stretched by where the survey found weight."""
        omega, envelope = problem.omega.copy(), problem.envelope.copy()
        if envelope[0] == 0:  # An odd spectrum is fitted as ρ/ω, so step just off ω = 0.
            omega[0], envelope[0] = 1e-9 * omega[1], 1e-9 * envelope[1]
        origin = np.clip(0, omega[0], omega[-1])
        reach = survey.weights @ np.abs(survey.positions - origin) / survey.total
        stretched = np.arcsinh((omega - origin) / max(reach, 1e-4 * np.ptp(omega)))
        return cls(omega, np.interp(stretched, stretched[[0, -1]], [-1, 1]), envelope)


@runtime_checkable
class Representation(Protocol):
    """ρ as a differentiable function of one flat vector θ. Pass one to `reconstruct` as `model`.

    Gauss-Newton gives each parameter the prior N(0, 1), so scale them to be of order one. Members
    share the object across threads, so its methods should not change it.
    """

    def start(self, grid: Grid, rng: np.random.Generator) -> Array:
        """The parameters that one member of the ensemble starts from."""

    def forward(self, parameters: Array, grid: Grid) -> Array:
        """ρ ≥ 0 at each point of the grid."""

    def backward(self, parameters: Array, grid: Grid, rho_gradient: Array) -> Array:
        """∂L/∂θ = (∂ρ/∂θ)ᵀ ∂L/∂ρ, given `rho_gradient` = ∂L/∂ρ."""
