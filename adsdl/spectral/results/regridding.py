"""Puts a posterior on the grid that is returned, so that the trapezoid rule there gives its fit."""

from dataclasses import replace

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.quadrature import hats, subdivided, trapezoid_weights
from adsdl.spectral.models.posterior import Posterior
from adsdl.spectral.problem.table import KernelTable, column_norms

_UNSEEN = 0.2  # a quadrature error of this many σ is left to `mended`, or left alone
_MOST_POINTS = 3000
_GENTLE = 0.1  # relative change of ρ that mending weighs like a miss of 1σ
_AT_ONCE = 500  # grid points, which bounds the memory of mending


def followed(posterior: Posterior, table: KernelTable) -> Posterior:
    """On a grid with more points wherever the data can tell that a peak is too sharp for it."""
    omega, curves = posterior.omega, posterior.curves
    while posterior.on is not None and len(omega) < _MOST_POINTS:
        # Weight that a curve does not resolve is off by as much as k bends within its cell.
        step = np.diff(omega)
        bends = np.abs(np.diff(np.diff(curves[1:]) / step)).mean(axis=0).sum(axis=0)
        unresolved = np.pad(bends * step[1:] * step[:-1] / 2, 1)
        columns = table.finite(omega)[:, : len(omega)]
        middles = table.finite(omega[:-1] + step / 2)[:, : len(step)]
        errors = column_norms(middles - (columns[:, 1:] + columns[:, :-1]) / 2)
        errors *= (unresolved[1:] + unresolved[:-1]) / 2 / (omega[1:] if table.odd else 1)
        ranked = np.sort(errors)
        is_coarse = errors >= ranked[np.argmax(np.cumsum(ranked) > 0.1 * ranked.sum())]
        if errors.sum() < _UNSEEN or is_coarse.sum() > len(omega) / 4:
            break
        is_near = np.convolve(is_coarse, [1, 1, 1], "same") > 0
        omega = subdivided(omega, np.where(is_coarse, 4, 1 + is_near))
        curves = posterior.on(omega)
    return replace(posterior, omega=omega, curves=mended(curves, omega, posterior.rows, table))


def resampled(curves: Array, omega: Array, grid: Array) -> Array:
    """The curves on another grid: their values where it resolves them, and else their averages.

    An average keeps the weight and the position of a peak that is narrower than the grid.
    """
    points = np.union1d(omega, grid[(grid > omega[0]) & (grid < omega[-1])])
    points = subdivided(points, np.full(len(points) - 1, 2))
    sharing = (hats(omega, points).T * trapezoid_weights(points)) @ hats(grid, points)
    flat = curves.reshape(-1, len(omega))
    averages = flat @ sharing / trapezoid_weights(grid)
    slack = 1e-9 * np.ptp(omega)
    values = flat @ hats(omega, grid).T * ((grid > omega[0] - slack) & (grid < omega[-1] + slack))
    is_resolved = np.abs(values - averages) < 0.03 * np.abs(averages)
    return np.where(is_resolved, values, averages).reshape(*curves.shape[:-1], len(grid))


def mended(curves: Array, omega: Array, rows: Array, table: KernelTable) -> Array:
    """The curves, changed by the least that makes their trapezoid sums give `rows`.

    With δρ = |ρ| kᵀλ, which minimises ∫ δρ²/|ρ| dω, that is (∫ k |ρ| kᵀ dω + damping) λ = miss.
    """
    matrix, weights = table.trapezoid(omega), np.tile(trapezoid_weights(omega), table.components)
    flat, size = curves.reshape(len(curves), -1).copy(), len(matrix)
    upper = np.triu_indices(size)
    for _ in range(3):  # More than once only where positivity cut the change short.
        misses = rows - flat @ matrix.T
        if not (is_off := np.linalg.norm(misses, axis=1) > _UNSEEN).any():
            break
        sizes = np.abs(flat[is_off])
        products = sum(
            (sizes[:, part] / weights[part]) @ (matrix[upper[0], part] * matrix[upper[1], part]).T
            for part in (slice(k, k + _AT_ONCE) for k in range(0, len(weights), _AT_ONCE))
        )
        grams = np.empty((len(sizes), size, size))
        grams[:, upper[0], upper[1]] = grams[:, upper[1], upper[0]] = products
        grams += np.eye(size) / (_GENTLE**2 * (sizes @ weights + 1e-100))[:, None, None]
        duals = np.linalg.solve(grams, misses[is_off, :, None])[..., 0]
        change = sizes * np.clip(duals @ matrix / weights, -0.9, 3)
        helps = column_norms((misses[is_off] - change @ matrix.T).T) < column_norms(
            misses[is_off].T
        )
        flat[is_off] += change * helps[:, None]
    return flat.reshape(curves.shape)
