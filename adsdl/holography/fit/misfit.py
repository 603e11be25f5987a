"""Measured levels, and a model's residuals against them with their Jacobian."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from adsdl.engine.arrays import Array
from adsdl.holography.data.tower import Tower
from adsdl.holography.galerkin import (
    Levels,
    Mesh,
    decay_constants_backward,
    levels_forward,
    masses_backward,
)
from adsdl.holography.geometry.geometry import Geometry
from adsdl.holography.geometry.landscape import Landscape
from adsdl.holography.geometry.solver import Solution

_QUICK_DECAY = 11.0  # e-folds to the end of a quick mesh; the box then costs e^(−22)
_MAX_UNKNOWNS = 2500

# Relative. The fit squares its ratio to the prior, which must stay above rounding.
FINEST_ERROR = 1e-6


class Measurements(NamedTuple):
    """One entry for each measured number: tower by tower, masses and then decay constants."""

    values: Array
    errors: Array
    spins: NDArray[np.int64]
    levels: NDArray[np.int64]
    is_decay: NDArray[np.bool_]
    towers: NDArray[np.int64]

    @classmethod
    def of(cls, towers: Sequence[Tower], mass_floor: float) -> "Measurements":
        """`mass_floor` is the least relative error of a mass, and that of a value with none."""
        rows: list[tuple[Any, ...]] = []
        for index, tower in enumerate(towers):
            kinds = [(tower.masses, tower.errors), (tower.decay_constants, tower.decay_errors)]
            for is_decay, (values, errors) in zip((False, True), kinds, strict=True):
                if values is None:
                    continue
                floor = mass_floor if errors is None or not is_decay else 0.0
                least = max(floor, FINEST_ERROR) * values
                errors = least if errors is None else np.fmax(errors, least)
                columns = zip(values, errors, tower.levels, strict=True)
                rows += [(v, e, tower.spin, n, is_decay, index) for v, e, n in columns if v > 0]
        return cls(*(np.array(column) for column in zip(*rows, strict=True)))

    def quantities(self) -> list[str]:
        return ["decay constant" if is_decay else "mass" for is_decay in self.is_decay]

    def describe(self, entry: int, towers: Sequence[Tower]) -> str:
        """Such as 'the mass of a2 (spin 2), level 1'."""
        tower = towers[self.towers[entry]]
        name = tower.name or f"tower {self.towers[entry] + 1}"
        quantity = self.quantities()[entry]
        return f"the {quantity} of {name} (spin {tower.spin}), level {self.levels[entry]},"

    def counts(self) -> dict[int, int]:
        """How many levels of each spin must be solved for."""
        return {s: int(self.levels[self.spins == s].max()) + 1 for s in set(self.spins.tolist())}

    def picks(self, spin: int) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
        """The entries of a spin, and their places among its masses followed by decay constants."""
        here = self.spins == spin
        return here, (self.levels + self.is_decay * self.counts()[spin])[here]


class SpinLevels:
    """Masses, then perhaps decay constants, of one spin as functions of a model's parameters."""

    def __init__(
        self, model: Any, mesh: Mesh, wall: float | None, count: int, decays: bool
    ) -> None:
        self.mesh, self.count, self.decays = mesh, count, decays
        self.sampler = model.sampler(mesh.z, mesh.spin, wall)

    def forward(self, parameters: Array) -> Array:
        """Stretching z by a factor divides masses and decay constants by it."""
        b, stretch = self.sampler.forward(parameters)
        return self.hold(levels_forward(self.mesh, b, self.count), stretch)

    def hold(self, levels: Levels, stretch: float = 1.0) -> Array:
        """Keep solved levels for `backward`, and return their values."""
        self.levels, self.stretch = levels, stretch
        self.values = np.append(levels.masses, levels.decay_constants if self.decays else [])
        return self.values / stretch

    def backward(self, parameters: Array) -> Array:
        """The Jacobian of the last `forward`."""
        d_b = masses_backward(self.levels)
        if self.decays:
            d_b = np.vstack([d_b, decay_constants_backward(self.levels)])
        slopes, d_log_stretch = self.sampler.backward(parameters)
        return (d_b @ slopes - self.values[:, None] * d_log_stretch) / self.stretch


class Misfit:
    """Residuals (model − measured) / error on fixed meshes, one for each spin."""

    def __init__(
        self, model: Any, data: Measurements, meshes: dict[int, Mesh], wall: float | None
    ) -> None:
        self.data = data
        self.spins = [
            (
                SpinLevels(model, meshes[spin], wall, count, bool(data.is_decay[here].any())),
                here,
                at,
            )
            for spin, count in data.counts().items()
            for here, at in [data.picks(spin)]
        ]

    def residuals(self, parameters: Array) -> Array:
        """NaN where the model cannot be solved, which makes Gauss-Newton take a shorter step."""
        fitted = np.empty(len(self.data.values))
        try:
            with np.errstate(all="ignore"):
                for levels, here, at in self.spins:
                    values = levels.forward(parameters)
                    fitted[here] = (
                        values[at] if len(levels.levels.masses) == levels.count else np.nan
                    )
        except ValueError:
            fitted[:] = np.nan
        self.last_residuals = (fitted - self.data.values) / self.data.errors
        return self.last_residuals

    def jacobian(self, parameters: Array) -> Array:
        """Of the last `residuals`."""
        rows = np.empty((len(self.data.values), parameters.size))
        for levels, here, at in self.spins:
            rows[here] = levels.backward(parameters)[at]
        self.last_jacobian = rows / self.data.errors[:, None]
        return self.last_jacobian


def quick_mesh(geometry: Geometry, spin: int, count: int) -> Mesh:
    """One element of high degree: the fewest unknowns for a smooth, confining background."""
    if geometry.wall:
        raise ValueError("A quick mesh needs an open geometry.")
    landscape = Landscape(geometry.regular_part(spin), spin, None)
    mass, at_threshold = landscape.ceiling(count + 0.5)
    if at_threshold:
        raise ValueError("A quick mesh needs a geometry that confines.")
    reach = landscape.reach(mass, _QUICK_DECAY)
    # A heavy tower's mass is far above its wave number, and its structure sits close to z = 0.
    degree = 24 + max(2 * count - 3, 3 * count - 9) + (10 if mass * reach > 30 + 4 * count else 0)
    return Mesh(np.array([0.0, reach]), degree, spin, dense=True)


def dense_mesh(solution: Solution) -> Mesh:
    """The solver's mesh, in the form that the backward passes need."""
    mesh = solution.mesh
    if mesh.size > _MAX_UNKNOWNS:
        raise ValueError(
            f"The model's levels of spin {mesh.spin} need {mesh.size} unknowns, above the limit of "
            f"{_MAX_UNKNOWNS} for derivatives; use fewer levels or a smoother dilaton and warp."
        )
    return (
        mesh if mesh.dense else Mesh(mesh.edges, mesh.degree, mesh.spin, mesh.dirichlet, dense=True)
    )
