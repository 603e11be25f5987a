"""The whitened kernel, compressed to its informative rows, as a piecewise polynomial in ω.

However many data there are, they fix only 10 to 40 combinations of ρ. Every fit works on those.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev, legendre
from scipy.linalg import qr

from adsdl.engine.arrays import Array
from adsdl.spectral.problem.equations import Equations

ORDER = 8  # polynomials on each panel, and Gauss points on each piece of an integral
GAUSS_POINTS, GAUSS_WEIGHTS = legendre.leggauss(ORDER)

_TO_SERIES = np.linalg.inv(chebyshev.chebvander(GAUSS_POINTS, ORDER - 1)).T
_NEGLIGIBLE = 0.01  # in units of the noise
_MAX_PANELS = 400
_VALUES_AT_ONCE = (
    30_000  # of the kernel: enough to hide Python's overhead, few enough for the cache
)
_WEAKEST = 1e-3  # columns weaker than this, relative to the best-fitting one, get no more care


@dataclass(frozen=True)
class KernelTable:
    """χ² = |∫ k(ω) ρ(ω) dω − target|² + leftover, for ρ between the first and last edge.

    For an odd spectrum the series hold ω k(ω), which stays finite at zero.
    """

    edges: Array
    series: Array  # (rows, panels × ORDER) Chebyshev coefficients
    odd: bool
    target: Array
    leftover: float
    basis: Array  # (equations, rows), orthonormal: maps the rows back to whitened data
    faintest: float  # a column smaller than this is lost in the table's own error

    def __call__(self, omega: Array) -> Array:
        """k(ω), with a column for each ω."""
        panel = np.clip(np.searchsorted(self.edges, omega) - 1, 0, len(self.edges) - 2)
        low, high = self.edges[panel], self.edges[panel + 1]
        terms = chebyshev.chebvander((2 * omega - low - high) / (high - low), ORDER - 1)
        series = self.series.reshape(len(self.series), -1, ORDER)
        values = np.einsum("rjk,jk->rj", series[:, panel], terms)
        return values / omega if self.odd else values

    def nodes(self, per_panel: int) -> Array:
        """Frequencies that are dense wherever the kernel changes fast."""
        steps = (np.arange((len(self.edges) - 1) * per_panel) + 0.5) / per_panel
        return np.interp(steps, np.arange(len(self.edges)), self.edges)

    def seen(self, omega: Array) -> tuple[Array, Array]:
        """Those frequencies at which the data can see weight at all, and k at each."""
        columns = self(omega)
        is_seen = column_norms(columns) > self.faintest
        return omega[is_seen], columns[:, is_seen]

    def integrals(self, grid: Array) -> Array:
        """∫ k(ω) hatⱼ(ω) dω, exactly, for the hat function at each point of `grid`.

        For an odd spectrum each hat carries a factor ω, so it interpolates ρ/ω.
        """
        breaks = np.union1d(grid, self.edges[(self.edges > grid[0]) & (self.edges < grid[-1])])
        points, weights = gauss_rule(breaks)
        columns = self(points) * (weights * points if self.odd else weights)
        cell = np.repeat(np.searchsorted(grid, breaks[1:]) - 1, ORDER)
        upper = columns * ((points - grid[cell]) / np.diff(grid)[cell])
        starts = np.searchsorted(cell, np.arange(len(grid) - 1))
        result = np.zeros((len(columns), len(grid)))
        result[:, :-1] = np.add.reduceat(columns - upper, starts, axis=1)
        result[:, 1:] += np.add.reduceat(upper, starts, axis=1)
        return result

    def truncated(self, weight: float) -> Self:
        """Without the rows that no spectrum of about this total weight can move."""
        columns = self(self.nodes(ORDER))
        largest = np.minimum(3 * weight, np.linalg.norm(self.target) / column_norms(columns))
        rotation, sizes, _ = np.linalg.svd(columns * largest, full_matrices=False)
        kept = rotation[:, : max(2, np.count_nonzero(sizes > 10 * _NEGLIGIBLE))]
        target = kept.T @ self.target
        return replace(
            self,
            series=kept.T @ self.series,
            target=target,
            leftover=self.leftover + float(np.sum((self.target - kept @ target) ** 2)),
            basis=self.basis @ kept,
        )


def column_norms(matrix: Array) -> Array:
    """Each column's length, kept above where its square would underflow."""
    return np.sqrt(np.einsum("i...,i...->...", matrix, matrix)) + 1e-150


def gauss_rule(breaks: Array) -> tuple[Array, Array]:
    """Points and weights of Gauss-Legendre quadrature on each interval between `breaks`."""
    half = np.diff(breaks)[:, None] / 2
    return (breaks[:-1, None] + half * (1 + GAUSS_POINTS)).ravel(), (half * GAUSS_WEIGHTS).ravel()


def tabulate(
    equations: Equations, low: float, high: float, finest: float, odd: bool
) -> KernelTable:
    """Halve panels until the series is exact to well below the noise, and compress on the way.

    `finest` is the scale of the kernel's structure at ω = 0, where the first panels crowd.
    """
    target = equations.target
    tolerance = float(np.clip(_NEGLIGIBLE / np.linalg.norm(target), 1e-12, 1e-6))

    ladder = finest * 3.0 ** np.arange(40)
    breaks = np.concatenate([-ladder, [0], ladder])
    margin = 1e-3 * min(finest, high - low)
    breaks = np.union1d(breaks[(breaks > low + margin) & (breaks < high - margin)], [low, high])
    pending = np.column_stack([breaks[:-1], breaks[1:]])
    weakest = _WEAKEST * _size_of_best_column(equations, breaks)

    basis = np.empty((len(target), 0))
    lefts: list[float] = []
    blocks = []
    at_once = max(1, _VALUES_AT_ONCE // (ORDER * len(target)))
    while len(pending):
        batch, pending = pending[:at_once], pending[at_once:]
        middle, width = batch.mean(axis=1), batch[:, 1] - batch[:, 0]
        points = middle[:, None] + width[:, None] / 2 * GAUSS_POINTS
        values = equations.columns(points.ravel()).reshape(len(target), -1, ORDER)
        sizes = np.maximum(column_norms(values), weakest)
        factor = points if odd else np.ones_like(points)
        series = ((values * factor).reshape(-1, ORDER) @ _TO_SERIES).reshape(values.shape)
        # The first omitted term is smaller than the last one kept, by the ratio of the last two.
        before, last = column_norms(series[:, :, -2:]).T
        omitted = np.maximum(last, 0.03 * before) * np.clip(last / before, 0.05, 1)
        split = (omitted > tolerance * (sizes * factor).min(axis=1)) & (width > margin)
        split &= len(lefts) + len(pending) + 2 * len(batch) < _MAX_PANELS
        halves = np.column_stack([batch[:, 0], middle, middle, batch[:, 1]])[split]
        pending = np.vstack([pending, halves.reshape(-1, 2)])
        if not split.all():
            basis = _extended(
                basis, (values / sizes)[:, ~split].reshape(len(target), -1), tolerance
            )
            blocks.append(basis.T @ series[:, ~split].reshape(len(target), -1))
            lefts += batch[~split, 0].tolist()

    table = np.zeros((basis.shape[1], len(lefts) * ORDER))
    for block, end in zip(blocks, np.cumsum([block.shape[1] for block in blocks]), strict=True):
        table[: len(block), end - block.shape[1] : end] = block
    table = table.reshape(len(table), -1, ORDER)[:, np.argsort(lefts)].reshape(table.shape)
    reduced = basis.T @ target
    leftover = float(np.sum((target - basis @ reduced) ** 2))
    edges = np.array([*sorted(lefts), high])
    return KernelTable(edges, table, odd, reduced, leftover, basis, 1e-5 * weakest)


def _size_of_best_column(equations: Equations, breaks: Array) -> float:
    """|k(ω)| where one line fits best. On a lattice it changes by decades within a panel."""
    target = equations.target
    for _ in range(3):
        probes = equations.columns((breaks[1:] + breaks[:-1]) / 2)
        sizes = column_norms(probes)
        match = target @ probes / sizes
        best = int(np.argmax(sizes * (match >= match.max() - 0.01 * abs(match.max()))))
        if (
            sizes[max(best - 1, 0) : best + 2].max()
            < 100 * sizes[max(best - 1, 0) : best + 2].min()
        ):
            break
        breaks = np.linspace(breaks[max(best - 1, 0)], breaks[min(best + 2, len(sizes))], 17)
    return float(sizes[best])


def _extended(basis: Array, columns: Array, tolerance: float) -> Array:
    """`basis` with the orthonormal vectors added that it needs to span `columns`."""
    rest = columns - basis @ (basis.T @ columns)
    if column_norms(rest).max() <= tolerance:
        return basis
    vectors, triangle, _ = qr(rest, mode="economic", pivoting=True, check_finite=False)
    new = vectors[:, : np.count_nonzero(np.abs(np.diag(triangle)) > tolerance)]
    new -= basis @ (basis.T @ new)  # Rounding in the first projection is large beside `rest`.
    return np.hstack([basis, np.linalg.qr(new)[0]])
