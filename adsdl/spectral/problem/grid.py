"""Grids in ω: checking a user's, and choosing one from the data."""

import numpy as np
from numpy.typing import ArrayLike

from adsdl.engine.arrays import Array, as_array, as_count, first_entry
from adsdl.spectral.kernels import Custom, Kernel
from adsdl.spectral.problem.line_fit import best_lines
from adsdl.spectral.problem.table import KernelTable

MAX_GRID_POINTS = 20_000
_CHOSEN_POINTS = 501
_MARGIN = 1.6  # on the shortest range that fits: lines reach less far than a smooth spectrum


def trapezoid_weights(omega: Array) -> Array:
    """w such that w @ f is `np.trapezoid(f, omega)`."""
    return np.convolve(np.diff(omega), [0.5, 0.5])


def checked_grid(omega: ArrayLike, kernel: Kernel) -> Array:
    """A user's grid as an array."""
    grid = as_array("omega", omega)
    as_count("the number of points in omega", len(grid), least=3, most=MAX_GRID_POINTS)
    falling = np.diff(grid, prepend=-np.inf) <= 0
    if falling.any():
        raise ValueError(f"omega must increase, but {first_entry('omega', grid, falling)}.")
    if grid[0] < 0 and not kernel.two_sided and not isinstance(kernel, Custom):
        raise ValueError(f"{kernel} needs omega ≥ 0, but omega starts at {grid[0]}.")
    return grid


def needed_reach(table: KernelTable, finest: float) -> float:
    """The least |ω| that a spectrum must reach to fit as well as on the whole table, with room."""
    nodes, columns = table.seen(table.nodes(8))

    def chi2_within(reach: float) -> float:
        inside = np.abs(nodes) <= reach
        return best_lines(columns[:, inside], table.target)[1] + table.leftover

    low, high = max(finest, np.abs(nodes).min()), np.abs(nodes).max()
    least = chi2_within(high)
    # If even the best fit is poor, differences in χ² count for that much less.
    good = least + 4 * max(1.0, least / len(table.basis))
    while high > 1.05 * low:
        middle = np.sqrt(low * high)
        low, high = (low, middle) if chi2_within(middle) <= good else (middle, high)
    # Weak or few data are content with a short range, which says little about the spectrum.
    ignorance = 15 / np.sqrt(np.linalg.norm(table.target) + 1) + 20 / len(table.basis) ** 2
    return float((_MARGIN + ignorance) * high)


def chosen_grid(low: float, high: float, detail: float) -> Array:
    """Evenly spaced for |ω| below `detail`, and in equal ratios above."""
    ends = np.arcsinh(np.array([low, high]) / detail)
    grid = detail * np.sinh(np.linspace(ends[0], ends[1], _CHOSEN_POINTS))
    grid[[0, -1]] = low, high
    return grid


def piles_up(table: KernelTable, omega: Array, rho: Array, both_ends: bool) -> bool:
    """Whether much weight, and weight that the data can see, lies at the far end of the grid."""
    weight = trapezoid_weights(omega) * rho
    outer = 0.05 * (omega[-1] - omega[0])
    ends = (omega > omega[-1] - outer) | (both_ends & (omega < omega[0] + outer))
    is_seen = np.linalg.norm(table(omega[ends]) @ weight[ends]) > 3
    return bool(is_seen and weight[ends].sum() > 0.02 * weight.sum())
