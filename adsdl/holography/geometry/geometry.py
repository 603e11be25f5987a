"""A holographic background: a dilaton Φ(z), a warp factor A(z), and perhaps a wall."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from adsdl.engine.arrays import as_count, as_positive
from adsdl.engine.blas import single_threaded_blas
from adsdl.holography.data.tower import MAX_LEVELS, MAX_SPIN, as_spin
from adsdl.holography.geometry.curves import Function, Quadratic, Series, UserFunction, Warp
from adsdl.holography.geometry.landscape import Landscape, natural_length
from adsdl.holography.geometry.modes import Modes
from adsdl.holography.geometry.solver import Solution, checked_accuracy, not_finite, solve
from adsdl.holography.geometry.space import Space
from adsdl.io.archive import Saveable, is_storable, storable
from adsdl.io.report import aligned

BOUNDARIES = ("neumann", "dirichlet", "open")

_ZERO = Quadratic(0.0)


@storable
@dataclass(frozen=True, eq=False, init=False, repr=False)
class Geometry(Space, Saveable):
    """The background of (e^(−B) v′)′ + m² e^(−B) v = 0, where B = Φ − (2S−1)A for spin S.

    Parameters
    ----------
    dilaton
        Φ as a function of z in 1/GeV; zero by default. It may take arrays or only scalars.
    warp
        A itself, which must approach −ln z at small z; pure AdS by default.
    z_max
        The position of a wall. Without one it is set to where the lowest ten levels have died
        away, and does not limit `modes`.
    boundary
        "neumann" (v′ = 0, the default with `z_max`) or "dirichlet" (v = 0) at the wall;
        "open" for no wall.
    """

    dilaton: Function
    warp: Function
    z_max: float
    boundary: str

    def __init__(
        self,
        dilaton: Function | None = None,
        warp: Function | None = None,
        z_max: float | None = None,
        boundary: str | None = None,
    ) -> None:
        boundary = str(boundary or ("open" if z_max is None else "neumann")).lower()
        if boundary not in BOUNDARIES:
            raise ValueError(f"boundary must be one of {BOUNDARIES}, not {boundary!r}.")
        if z_max is None and boundary != "open":
            raise ValueError(f"boundary={boundary!r} needs a wall; give its position as z_max.")
        vars(self).update(
            dilaton=_as_function("dilaton", dilaton, _ZERO),
            warp=_as_function("warp", warp, Warp(_ZERO)),
            z_max=None if z_max is None else as_positive("z_max", z_max),
            boundary=boundary,
        )
        self._check_near_boundary()
        if z_max is None:
            vars(self).update(z_max=self.extent(spin=1, count=10))

    def varied(self, dilaton: Function | None, warp: Function | None, z_max: float) -> Geometry:
        """Another member of this geometry's family, without the cost of checking it again."""
        other = object.__new__(Geometry)
        changes = {"dilaton": dilaton, "warp": warp, "z_max": as_positive("z_max", z_max)}
        vars(other).update(vars(self), **{k: v for k, v in changes.items() if v is not None})
        return other

    def modes(self, spin: int = 1, count: int = 6) -> Modes:
        """The lowest `count` levels of a spin, with box and resolution chosen and checked.

        A level that is not bound has NaN for its mass.
        """
        spin, count = as_spin(spin), as_count("count", count, most=MAX_LEVELS)
        with single_threaded_blas():
            solution = self.solution(spin, count)
            if not isinstance(solution, Solution):
                return Modes.unbound(self, spin, count, solution)
            accuracy = checked_accuracy(self.regular_part(spin), solution)
        return Modes.of(self, count, solution, accuracy)

    def solution(self, spin: int, count: int, tolerance: float = 1e-12) -> Solution | float:
        """The solver's own result, mesh included, before its check."""
        knots = getattr(self.dilaton, "knots", ())
        dirichlet = self.boundary != "neumann"
        return solve(self.regular_part(spin), spin, count, self.wall, dirichlet, knots, tolerance)

    def extent(self, spin: int, count: int) -> float:
        """The wall, or the z at which the lowest `count` levels have died away."""
        if self.wall:
            return self.wall
        landscape = Landscape(self.regular_part(spin), spin, None)
        mass, at_threshold = landscape.ceiling(count)
        # Levels at a threshold never die away, so those a little below it stand in for them.
        reach = landscape.reach(0.99 * mass if at_threshold else mass)
        if at_threshold and not 0 < reach < 1e3 * landscape.length:
            return min(float(landscape.z[-1]), 10 * landscape.length)
        return reach

    def saved_form(self) -> Geometry:
        """This geometry with a user's functions as series, out to where any mode can reach."""
        if is_storable(self.dilaton) and is_storable(self.warp):
            return self
        end = 0.0
        for spin in (MAX_SPIN, 1):
            landscape = Landscape(self.regular_part(spin), spin, self.wall)
            mass, at_threshold = landscape.ceiling(MAX_LEVELS + 1)
            reach = np.inf if at_threshold else 1.1 * landscape.reach(mass)
            end = max(end, min(reach, landscape.wall or landscape.z[-1]))
        start = min(landscape.length, end) / 2
        edges = np.append(0.0, np.geomspace(start, end, 2 + int(np.log2(end / start))))
        return dataclasses.replace(
            self,
            dilaton=self.dilaton if is_storable(self.dilaton) else Series.of(self.dilaton, edges),
            warp=self.warp if is_storable(self.warp) else Warp(Series.of(self.deformation, edges)),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # A lambda cannot be pickled; its series can.
        return Geometry, tuple(vars(self.saved_form()).values())

    def __repr__(self) -> str:
        z = self.z_max * np.array([1 / 16, 1 / 8, 1 / 4, 1 / 2, 1])
        columns = {"z (1/GeV)": z, "Φ": self.dilaton(z), "A + ln z": self.deformation(z)}
        rows = [[name, *(f"{v:z.5g}" for v in np.round(row, 12))] for name, row in columns.items()]
        ending = (
            f"a {self.boundary.title()} wall at" if self.wall else "no wall; the modes end near"
        )
        return f"Geometry with {ending} z = {self.z_max:.5g}/GeV\n{aligned(rows)}"

    def _check_near_boundary(self) -> None:
        length = min(natural_length(self.regular_part(1)), self.z_max or np.inf)
        z = length * np.array([1e-6, 1e-5, 1e-4])
        for name, values, demand in [
            ("dilaton", self.dilaton(z), "a finite value"),
            ("warp", self.deformation(z), "−ln z (pass A itself, not A + ln z)"),
        ]:
            if not np.isfinite(values[-1]):
                raise not_finite(z[-1])
            if np.ptp(values) > 0.5:
                raise ValueError(
                    f"{name} must approach {demand} as z → 0, but at z = {z[0]:.3g} "
                    f"it is {getattr(self, name)(z[0]):.3g}."
                )


def soft_wall(kappa: float = 1.0) -> Geometry:
    """Φ = κ²z² in pure AdS, with κ in GeV. Its levels are m² = 4κ²(n + S)."""
    return Geometry(Quadratic(as_positive("kappa", kappa)))


def hard_wall(z_max: float = 1.0, boundary: str = "neumann") -> Geometry:
    """Pure AdS up to `z_max`, in 1/GeV.

    Its m z_max are the zeros of the Bessel function J_(S−1) for "neumann", of J_S for "dirichlet".
    """
    if str(boundary).lower() not in BOUNDARIES[:2]:
        raise ValueError(f"boundary must be one of {BOUNDARIES[:2]}, not {boundary!r}.")
    return Geometry(z_max=as_positive("z_max", z_max), boundary=boundary)


def _as_function(name: str, function: Callable[..., Any] | None, default: Function) -> Function:
    if function is None:
        return default
    if not callable(function):
        raise ValueError(
            f"{name} must be a function of z, such as lambda z: z**2, not {function!r}."
        )
    if is_storable(function) or isinstance(function, UserFunction):
        return function
    return UserFunction(name, function)
