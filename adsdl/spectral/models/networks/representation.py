"""What `reconstruct` needs from a representation of ρ, whether built in or a user's own."""

from dataclasses import dataclass
from typing import Protocol, Self, runtime_checkable

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.spectral.problem.problem import Problem


@dataclass(frozen=True)
class Grid:
    """Where ρ is wanted. A representation that uses only the last two works in any units.

    Attributes
    ----------
    omega
        The frequencies, in the user's units. Under a bosonic kernel they leave out ω = 0.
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
    def of(cls, problem: Problem) -> Self:
        """For the grid and envelope of `problem.on_grid`, stretched by where its lines are."""
        omega, envelope, _ = problem.on_grid
        lines, equations, omega = problem.lines, problem.equations, omega[-len(envelope) :]
        origin = np.clip(0, omega[0], omega[-1])
        reach = lines.weights @ np.abs(lines.positions - origin) / lines.total
        stretched = np.arcsinh((omega - origin) / max(reach, 1e-4 * np.ptp(omega)))
        position = np.interp(stretched, stretched[[0, -1]], [-1, 1])
        return cls(omega * equations.frequency, position, envelope * equations.density)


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
