"""Figures of a geometry and of its modes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from adsdl.io.figures import BLUE, GREY, VERMILION, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from adsdl.holography.geometry.geometry import Geometry
    from adsdl.holography.geometry.modes import Modes

Z_LABEL = "$z$ (GeV$^{-1}$)"


def plot_geometry(geometry: Geometry, ax: Any) -> Axes:
    """Φ and A + ln z, up to the wall or over the inner half of the open space."""
    (ax,) = panels(ax, 1, (4.8, 3.6))
    z = np.linspace(0.0, geometry.wall or geometry.z_max / 2, 401)[1:]
    ax.plot(z, geometry.dilaton(z), color=BLUE, label=r"$\Phi$")
    ax.plot(z, geometry.deformation(z), "--", color=VERMILION, label=r"$A + \ln z$")
    _draw_wall(ax, geometry)
    ax.set(xlabel=Z_LABEL, ylabel="background", xlim=(0, None))
    ax.legend(frameon=False)
    return ax


def plot_modes(
    modes: Modes, ax: Any, colour: str = BLUE, waves: bool = True, end: float | None = None
) -> Axes:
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
    _draw_wall(ax, modes.geometry)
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


def _draw_wall(ax: Axes, geometry: Geometry) -> None:
    if geometry.wall:
        ax.axvline(geometry.wall, color="black", label=f"{geometry.boundary.title()} wall")
