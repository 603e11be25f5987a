"""Functions that are straight lines between the points of a grid."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from adsdl.engine.arrays import Array

_VALUES_AT_ONCE = 200_000


def trapezoid_weights(grid: Array) -> Array:
    """w such that w @ f is `np.trapezoid(f, grid)`."""
    return np.convolve(np.diff(grid), [0.5, 0.5])


def hats(grid: Array, points: Array) -> csr_array:
    """H such that H @ f is `np.interp(points, grid, f)`, and m @ H shares masses among the grid."""
    cell = np.clip(np.searchsorted(grid, points) - 1, 0, len(grid) - 2)
    upper = np.clip((points - grid[cell]) / np.diff(grid)[cell], 0, 1)
    entries = np.column_stack([1 - upper, upper]).ravel()
    columns, starts = (cell[:, None] + [0, 1]).ravel(), np.arange(0, len(entries) + 1, 2)
    return csr_array((entries, columns, starts), shape=(len(points), len(grid)))


def subdivided(grid: Array, pieces: Array) -> Array:
    """`grid` with each cell cut into this many equal `pieces`."""
    ends = np.append(0, np.cumsum(pieces))
    return np.interp(np.arange(ends[-1] + 1), ends, grid)


def starts_at_zero(grid: Array) -> bool:
    """Whether the first point is 0, or at most a step above it, as people avoid a pole there."""
    return bool(0 <= grid[0] < 1.01 * (grid[1] - grid[0]))


def is_top(curves: Array) -> NDArray[np.bool_]:
    """Where each curve, taken as above −1, has a local maximum. That may be at an end."""
    rises = np.diff(curves, prepend=-1, append=-1) > 0
    return rises[..., :-1] & ~rises[..., 1:]


def common_grid(grids: Sequence[Array], most: int) -> Array:
    """A grid of at most so many points that spans all these, and is fine where any of them is."""
    if len(every := np.unique(np.concatenate(grids))) <= most:
        return every
    middles = (every[1:] + every[:-1]) / 2
    densities = [np.interp(middles, grid, 1 / np.gradient(grid), 0, 0) for grid in grids]
    counts = np.append(
        0, np.cumsum((np.max(densities, axis=0) + 1 / np.ptp(every)) * np.diff(every))
    )
    return np.interp(np.linspace(0, counts[-1], most), counts, every)


def hilbert_transform(grid: Array, curves: NDArray[Any], z: NDArray[Any]) -> NDArray[Any]:
    """∫ ρ(ω) / (z − ω) dω, exactly for straight lines between the points of `grid`, along axis 1.

    With u = (b − a)/(z − b) and L = ln(1 + u), a cell from a to b gives its ends the weights
    1 − L/u and L − (1 − L/u). ρ falls to zero just past each end, where a step would diverge.
    """
    steps = np.diff(grid)
    edges = np.concatenate([[grid[0] - 1e-4 * steps[0]], grid, [grid[-1] + 1e-4 * steps[-1]]])
    # Exactly on a point, the logarithms of its two cells diverge and cancel.
    z = z + 1e-10j * np.interp(z.real, grid[1:], steps) * (z.imag == 0)
    flat, parts = np.moveaxis(curves, 1, 0).reshape(len(grid), -1), []
    for own in np.array_split(z, 1 + len(z) * len(grid) // _VALUES_AT_ONCE):
        distances = own[:, None] - edges
        u = np.diff(edges) / distances[:, 1:]
        is_far = np.abs(u) < 1e-3
        logs = -np.diff(np.log(distances))
        lower = np.where(is_far, u * (1 / 2 - u * (1 / 3 - u * (1 / 4 - u / 5))), 1 - logs / u)
        upper = np.where(is_far, u * (1 - lower), logs) - lower
        weights = lower[:, 1:] + upper[:, :-1]
        parts.append(weights.real @ flat + 1j * (weights.imag @ flat))
    return np.moveaxis(np.concatenate(parts).reshape(len(z), len(curves), *curves.shape[2:]), 0, 1)


def span_of_weight(grid: Array, sizes: Array, tail: float) -> tuple[float, float]:
    """The part of `grid` that leaves out this share of ∫ sizes at each end, with some room."""
    sums = np.cumsum(sizes * trapezoid_weights(grid))
    low, high = np.interp(np.array([tail, 1 - tail]) * sums[-1], sums, grid)
    return max(grid[0], 1.2 * low - 0.2 * high), min(grid[-1], 1.2 * high - 0.2 * low)


def shown_span(grid: Array, values: NDArray[Any]) -> tuple[float, float]:
    """All of `grid`, unless it follows tails so far that a figure would show nothing."""
    low, high = span_of_weight(grid, np.abs(values).reshape(len(grid), -1).sum(axis=1), 0.02)
    return (low, high) if 0 < 100 * (high - low) < np.ptp(grid) else (grid[0], grid[-1])
