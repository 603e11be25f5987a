"""What every observable offers, and its evaluation on fixed nodes."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.holography.solver.equation import Equation, Profiles
from adsdl.holography.solver.meshing import EXACT, WORST_ACCEPTED, not_converged, require_finite
from adsdl.holography.solver.space import Space


class Sampled(NamedTuple):
    """One equation at the nodes of its mesh."""

    mesh: Any
    b: Array
    potential: Array | None


class Observable(ABC):
    """Some numbers that follow from one or two equations of motion."""

    name: ClassVar[str] = ""  # with its unit
    axis: ClassVar[str] = ""  # what it is a function of
    dimension: ClassVar[int] = 0  # the power of GeV in their unit
    reaches_wall: ClassVar[bool] = True

    @property
    def negligible(self) -> float:
        """A size below which values need not converge."""
        return 0.0

    @abstractmethod
    def equations(self, space: Space) -> list[Equation]:
        """Those that it needs."""

    @abstractmethod
    def meshes(self, equations: Sequence[Equation], tolerance: float) -> list[Any]:
        """One for each equation, all with the same nodes `z`."""

    def quick_meshes(self, equations: Sequence[Equation], tolerance: float) -> list[Any]:
        """Smaller ones for the steps of a fit, which checks them afterwards."""
        return self.meshes(equations, tolerance)

    def converged(self, space: Space, tolerance: float) -> Array:
        """The values alone, with no preparation for derivatives."""
        return Plan.of(self, space, tolerance).forward(space)

    @abstractmethod
    def forward(self, sampled: Sequence[Sampled], stretch: float) -> tuple[Array, Any]:
        """The values, and a tape for `backward`. Masses are in units of 1/`stretch` GeV."""

    @abstractmethod
    def backward(self, tape: Any) -> tuple[list[Array], Array | float]:
        """The gradient by each equation's b and U, and the derivative by ln `stretch`."""


class Plan:
    """An observable on fixed meshes, as a function of the space.

    If the wall moves, the nodes stretch with it. That is the same as keeping them and measuring
    every mass in units of 1/stretch.
    """

    def __init__(
        self, observable: Observable, equations: list[Equation], meshes: list[Any]
    ) -> None:
        self.observable, self.equations, self.meshes = observable, equations, meshes
        self.nodes, self.wall = meshes[0].z, equations[0].wall if observable.reaches_wall else None
        self.roles = sorted({role for equation in equations for role in equation.roles})

    @classmethod
    def of(
        cls, observable: Observable, space: Space, tolerance: float = EXACT, quick: bool = False
    ) -> Self:
        equations = observable.equations(space)
        choose = observable.quick_meshes if quick else observable.meshes
        return cls(observable, equations, choose(equations, tolerance))

    def for_derivatives(self) -> Self:
        """This plan on meshes that allow `backward`."""
        self.meshes = [mesh.for_derivatives() for mesh in self.meshes]
        return self

    def checked(self, space: Space) -> Array:
        """`forward`, if a coarser basis with other nodes agrees with it."""
        coarser = [mesh.with_degree(-2) for mesh in self.meshes]
        check = Plan(self.observable, self.equations, coarser).forward(space)
        values = self.forward(space)
        change = np.abs(check - values).max()
        if not change <= WORST_ACCEPTED * (
            size := np.abs(values).max() + self.observable.negligible
        ):
            raise not_converged("The values", change / size, self.nodes.max())
        return values

    def forward(self, space: Space) -> Array:
        self.stretch = space.z_max / self.wall if self.wall else 1.0
        self.z = self.stretch * self.nodes
        self.profiles = {role: space.profile(role, self.z) for role in self.roles}
        if "chiral" in self.profiles:
            self.profiles["chiral"] = self.stretch * self.profiles["chiral"]
        sampled = [
            Sampled(mesh, *equation.forward(self.nodes, self.profiles))
            for equation, mesh in zip(self.equations, self.meshes, strict=True)
        ]
        for _, b, potential in sampled:
            require_finite(self.z, b, potential)
        values, self.tape = self.observable.forward(sampled, self.stretch)
        self.values = values / self.stretch**self.observable.dimension
        return self.values

    def backward(self) -> tuple[Profiles, Array]:
        """The last `forward`'s gradient by each profile, and by ln `stretch` with those held."""
        gradients, d_log_stretch = self.observable.backward(self.tape)
        unit = self.stretch**-self.observable.dimension
        total: Profiles = {}
        for equation, gradient in zip(self.equations, gradients, strict=True):
            for role, rows in equation.backward(self.nodes, self.profiles, unit * gradient).items():
                total[role] = total.get(role, 0.0) + rows
        d_log_stretch = unit * d_log_stretch - self.observable.dimension * self.values
        if "chiral" in total:
            d_log_stretch += total["chiral"] @ self.profiles["chiral"]
            total["chiral"] *= self.stretch
        return total, d_log_stretch
