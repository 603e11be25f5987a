"""The normalisable modes of one spin in a geometry."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adsdl.engine.arrays import Array, as_array, first_entry
from adsdl.holography.galerkin import shapes
from adsdl.holography.geometry.curves import locate
from adsdl.holography.geometry.solver import Solution
from adsdl.holography.geometry.space import Z_LABEL, Space
from adsdl.io.archive import Saveable, storable
from adsdl.io.figures import BLUE, GREY, VERMILION, panels
from adsdl.io.report import aligned, remarks

_DIED_AWAY = 1e-9  # of a mode's largest amplitude; below this, rounding would show in v


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Modes(Saveable):
    """The result of `Geometry.modes`.

    Attributes
    ----------
    masses
        In GeV. NaN for a level that is not `bound`.
    decay_constants
        f = lim e^(−B) v′ / (g₅ m) at z → 0, in GeV, with g₅ = 2π. NaN unless the spin is 1.
    threshold
        The mass at which a continuum starts, if that cut the levels short; else infinite.
    accuracy
        The largest relative change of a level on a coarser basis.
    extents
        The z beyond which each mode has died away.
    edges, guide, coefficients
        The mesh, the guide at its edges, and the modes on it: see `adsdl.holography.galerkin`.
    """

    geometry: Space
    spin: int
    masses: Array
    decay_constants: Array
    threshold: float
    accuracy: float
    extents: Array
    edges: Array
    guide: Array
    coefficients: Array

    @classmethod
    def of(cls, geometry: Space, count: int, solution: Solution, accuracy: float) -> Modes:
        """The solver's levels, padded with NaN to `count`, with each mode rising from z = 0."""
        mesh, levels = solution.mesh, solution.levels
        found = np.arange(len(levels.masses))
        psi = (levels.modes[0] / np.sqrt(mesh.weights)).T
        size = np.abs(psi) / np.abs(psi).max(axis=0)
        signs = np.sign(psi[np.argmax(size > 1e-5, axis=0), found])
        alive = len(size) - np.argmax(size[::-1] > _DIED_AWAY, axis=0)
        extents = np.append(mesh.z, mesh.edges[-1])[alive]
        if geometry.wall == mesh.edges[-1]:  # a zero at the wall is no decay
            extents[extents > mesh.z[-4]] = geometry.wall

        def padded(values: Array) -> Array:
            return np.concatenate(
                [values, np.full((count - len(found), *values.shape[1:]), np.nan)]
            )

        return cls(
            geometry,
            mesh.spin,
            padded(levels.masses),
            padded(levels.decay_constants),
            solution.threshold,
            accuracy,
            padded(extents),
            mesh.edges,
            mesh.corners(solution.b),
            padded(mesh.by_element(levels) * signs[:, None, None]),
        )

    @classmethod
    def unbound(cls, geometry: Space, spin: int, count: int, threshold: float) -> Modes:
        """`count` levels of which none is bound."""
        nothing, edges = np.full(count, np.nan), np.array([0.0, geometry.z_max])
        modes = np.full((count, 1, 3), np.nan)
        return cls(
            geometry, spin, nothing, nothing, threshold, 0.0, nothing, edges, 0 * edges, modes
        )

    @property
    def bound(self) -> NDArray[np.bool_]:
        """Which of the levels exist."""
        return np.isfinite(self.masses)

    def profiles(self, z: ArrayLike) -> Array:
        """v(z), one row a level, with ∫ e^(−B) v² dz = 1. Zero beyond a level's `extents`."""
        z, phi, guide = self._on_mesh(z)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.where(phi == 0, 0.0, phi * z ** (self.spin - 0.5) * np.exp(guide / 2))

    def wavefunctions(self, z: ArrayLike) -> Array:
        """ψ = e^(−B/2) v, one row a level, with ∫ ψ² dz = 1."""
        z, phi, guide = self._on_mesh(z)
        with np.errstate(over="ignore", invalid="ignore"):
            weight = np.exp((guide - self.geometry.regular_part(self.spin)(z)) / 2)
            return np.where(phi == 0, 0.0, phi * weight)

    def _on_mesh(self, z: ArrayLike) -> tuple[Array, Array, Array]:
        """z as an array, with φ and the guide s there."""
        z = as_array("z", z, ndim=None)
        if (z < 0).any():
            raise ValueError(f"z must not be negative, but {first_entry('z', z, z < 0)}.")
        piece, t = locate(self.edges, np.minimum(z.ravel(), self.edges[-1]))
        phi, degree = np.empty((len(self.masses), z.size)), self.coefficients.shape[-1] - 1
        for element in np.unique(piece):
            here = piece == element
            basis, _ = shapes(t[here], degree, None if element else self.spin)
            phi[:, here] = self.coefficients[:, element] @ basis.T
        phi[z.ravel() > self.extents[:, None]] = 0.0
        return z, phi.reshape(len(phi), *z.shape), np.interp(z, self.edges, self.guide)

    def plot(self, ax: Any = None) -> Any:
        """Draw the Schrödinger potential with each level and its ψ; returns the axes."""
        return plot_modes(self, ax)

    def __repr__(self) -> str:
        rows = [["level", "mass (GeV)", "decay constant (GeV)"]]
        for level, (mass, constant) in enumerate(
            zip(self.masses, self.decay_constants, strict=True)
        ):
            cells = ["not bound", ""] if np.isnan(mass) else [f"{mass:.8g}", f"{constant:.8g}"]
            rows.append([str(level), *cells])
        title = f"Modes of spin {self.spin}"
        if self.bound.any():
            title += f", converged to {max(self.accuracy, 1e-15):.0e}"
        table = aligned(row if self.spin == 1 else row[:2] for row in rows)
        notes = [] if self.bound.all() else [f"a continuum starts at {self.threshold:.5g} GeV."]
        return "\n".join([title, table, *remarks(notes, [])])


def plot_modes(
    modes: Modes, ax: Any, colour: str = BLUE, waves: bool = True, end: float | None = None
) -> Any:
    """The potential, with each level drawn where it is classically allowed, and its ψ about it."""
    (ax,) = panels(ax, 1, (4.8, 3.6))
    squares = modes.masses[modes.bound] ** 2
    z = np.linspace(0.0, end or visible_range(modes), 601)[1:-1]
    potential = modes.geometry.potential(z, modes.spin)
    ax.plot(z, potential, color=GREY if waves else colour, label=f"$V$, spin {modes.spin}")
    heights = [*squares, *([modes.threshold**2] if np.isfinite(modes.threshold) else [])]
    floor, top = np.nanmin(potential), max(heights)
    spacing = np.ptp(heights) / (len(heights) - 1) if len(heights) > 1 else abs(top - floor)
    floor = max(floor, min(heights) - 3 * spacing)  # a narrow, deep well must not squeeze the rest
    for square, psi in zip(squares, modes.wavefunctions(z), strict=False):
        ax.plot(z, np.where(potential < square, square, np.nan), color=colour, linewidth=0.7)
        if waves:
            ax.plot(z, square + 0.4 * spacing * psi / np.abs(psi).max(), color=colour)
    if np.isfinite(modes.threshold):
        ax.axhline(modes.threshold**2, color=VERMILION, linestyle=":", label="continuum threshold")
    modes.geometry.draw_wall(ax)
    limits = (floor - 0.3 * spacing, top + 1.2 * spacing)
    ax.set(xlabel=Z_LABEL, ylabel="$V$ and $m^2$ (GeV$^2$)", xlim=(0, None), ylim=limits)
    ax.legend(framealpha=0.9, edgecolor="none", loc="lower right")
    return ax


def visible_range(modes: Modes) -> float:
    """The z within which every bound mode has all but a thousandth of its weight."""
    if not modes.bound.any():
        return modes.geometry.z_max
    z = np.linspace(0.0, np.nanmax(modes.extents), 2001)[1:]
    weight = np.cumsum(modes.wavefunctions(z)[modes.bound] ** 2, axis=1)
    end = 1.1 * z[np.argmax((weight > 0.999 * weight[:, -1:]).all(axis=0))]
    return float(min(end, modes.geometry.wall or np.inf))
