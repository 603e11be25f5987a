"""The inverse problem as a model sees it, and what a model hands back."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.io.archive import storable
from adsdl.spectral.problem.equations import Equations
from adsdl.spectral.problem.grid import trapezoid_weights
from adsdl.spectral.problem.line_fit import Survey
from adsdl.spectral.problem.table import KernelTable, column_norms


@dataclass(frozen=True)
class GridProblem:
    """χ² = |matrix f − target|² + leftover, where ρ = envelope × f on the grid `omega`.

    f has no units, and f = 1 has about the right total weight.
    """

    omega: Array
    envelope: Array
    matrix: Array
    target: Array
    leftover: float


@dataclass(frozen=True)
class Inversion:
    """Everything that a fit needs to know about the data."""

    equations: Equations
    table: KernelTable
    survey: Survey
    omega: Array  # where the result is wanted; it spans the table
    default_model: Callable[[Array], Array] | None

    def ceiling(self, omega: Array) -> Array:
        """1 for most kernels; far less where the data rule out all but a trace of weight.

        Below a lattice ground state ρ must be under 1e-10 of its peak. No prior should pay for it.
        """
        allowed = 100 * np.linalg.norm(self.table.target) / self.survey.total
        columns = self.table(
            np.maximum(omega, 0.1 * self.survey.centre) if self.table.odd else omega
        )
        return allowed / np.maximum(allowed, column_norms(columns))

    def on_grid(self) -> GridProblem:
        """The problem for values on `omega`, with the envelope ω for an odd spectrum.

        The integral is the trapezoid rule. If the kernel changes within a cell, it is instead the
        exact integral of the straight lines between the values.
        """
        omega, table = self.omega, self.table
        weights = trapezoid_weights(omega)
        # An odd spectrum needs the limits of ωK and ρ/ω at zero.
        nodes = np.maximum(omega, 1e-9 * omega[1]) if table.odd else omega
        factor = nodes if table.odd else np.ones_like(omega)
        shape = self.ceiling(nodes)
        if self.default_model is not None:
            away = np.where(omega == 0, omega[1], omega) if table.odd else omega
            shape *= self.default_model(away) / (away if table.odd else 1)
        shape *= self.survey.total / (weights @ (shape * factor))
        if np.diff(np.searchsorted(table.edges, omega)).max() <= 3:
            matrix = table(nodes) * (weights * factor)
        else:
            matrix = table.integrals(omega)
        envelope = shape * omega if table.odd else shape
        matrix = np.ascontiguousarray(matrix * shape)
        return GridProblem(omega, envelope, matrix, table.target, table.leftover)


@dataclass(frozen=True)
class Settings:
    """The arguments of `reconstruct` that say how to fit. `members=None` leaves it to the model."""

    seed: int = 0
    members: int | None = None
    optimizer: Any = None
    threads: int | None = None
    executor: Executor | None = None
    device: str = "cpu"


@storable
@dataclass(frozen=True)
class Member:
    """One fit in an ensemble. A member that failed has weight 0, and its status says why."""

    name: str
    weight: float
    chi2: float
    steps: int
    status: str


@dataclass(frozen=True)
class Posterior:
    """A model's answer on `Inversion.omega`, in the user's units."""

    rho: Array
    draws: Array  # (draws, grid): equally likely spectra, for noise and prior together
    fitted: Array  # ∫ k ρ dω for the rows of the table
    members: tuple[Member, ...]
    notes: tuple[str, ...] = ()


@runtime_checkable
class Model(Protocol):
    """A way to turn an inversion into a spectrum."""

    def fit(self, inversion: Inversion, settings: Settings) -> Posterior: ...
