"""A first look at the data through the best positive spectrum, which is a handful of lines.

It shows whether any positive spectrum fits, how large the noise is, and where the weight lies.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from adsdl.engine.arrays import Array
from adsdl.spectral.problem.equations import Equations
from adsdl.spectral.problem.table import KernelTable, column_norms

_NODES_A_PANEL = 4
_ZOOMS = 12


@dataclass(frozen=True)
class Survey:
    """Lines at `positions` with `weights`: the lightest positive spectrum that fits well."""

    positions: Array
    weights: Array
    chi2: float  # the least that any positive spectrum reaches
    residuals: Array  # of that best fit, whitened
    lines: int  # in that best fit; two neighbouring nodes stand for one line between them

    @property
    def total(self) -> float:
        return float(self.weights.sum())

    @property
    def centre(self) -> float:
        return float(self.weights @ self.positions / self.total)

    def loudest(self, table: KernelTable) -> float:
        """The position of the line that the data see best: on a lattice, the ground state."""
        return float(self.positions[np.argmax(self.weights * column_norms(table(self.positions)))])

    def scale(self, table: KernelTable) -> float:
        """How widely the weight is spread, including a width that the data could hide.

        A width σ adds σ² k″/2 to the data, less what a change of weight and centre can undo.
        """
        variance = self.weights @ (self.positions - self.centre) ** 2 / self.total
        low, high = table.edges[[0, -1]]
        step = 0.05 * np.interp(self.centre, table.edges[1:], np.diff(table.edges))
        middle = np.clip(self.centre, low + 2 * step, high - step)
        stencils = np.array([[0, 1, 0], [-1, 0, 1], [1, -2, 1]]).T
        triangle = np.linalg.qr(table(middle + step * np.array([-1, 0, 1])) @ stencils).R
        visible = self.total * np.abs(triangle[2:, 2]).sum() / step**2
        return float(np.sqrt(variance + 1 / (visible + (4 / (high - low)) ** 2)))


def best_lines(columns: Array, target: Array) -> tuple[Array, float]:
    """The weights ≥ 0 that bring `columns` nearest to `target`, and the squared distance left."""
    sizes = column_norms(columns)
    scaled, distance = nnls(columns / sizes, target, maxiter=100 * columns.shape[1])
    return scaled / sizes, distance**2


def survey(table: KernelTable, equations: Equations) -> Survey:
    """Fit lines on a grid, and refine the grid around them so that its spacing costs no χ²."""
    lowest = table.edges[0] + 1e-6 * table.odd * (table.edges[1] - table.edges[0])
    coarse = np.concatenate([[lowest], table.nodes(_NODES_A_PANEL), table.edges[-1:]])
    nodes, columns = table.seen(coarse)
    weights, chi2 = best_lines(columns, table.target)
    if not weights.any():
        raise ValueError("values hold no signal of a positive spectrum; check their sign.")
    for _ in range(_ZOOMS):
        around = np.flatnonzero(weights)[:, None] + np.array(
            [-1, -2 / 3, -1 / 3, 0, 1 / 3, 2 / 3, 1]
        )
        nodes, columns = table.seen(
            np.union1d(coarse, np.interp(around, np.arange(len(nodes)), nodes))
        )
        previous, (weights, chi2) = chi2, best_lines(columns, table.target)
        if previous - chi2 < 0.02 * (chi2 + table.leftover):
            break
    residuals = (equations.target - table.basis @ (columns @ weights))[: equations.points]
    lines = np.count_nonzero(np.diff(np.flatnonzero(weights), prepend=-2) > 1)

    # Where the kernel is weak, noise can pass for any weight. Charge for it until it settles.
    sizes = column_norms(columns)
    best = np.argmax(table.target @ columns / sizes)
    total = table.target @ columns[:, best] / sizes[best] ** 2
    for _ in range(8):
        charged = np.vstack([columns, np.full(len(nodes), 1 / total)])
        lighter = best_lines(charged, np.append(table.target, 0))[0]
        if not lighter.any():  # There is hardly any signal.
            break
        weights = lighter
        previous, total = total, weights.sum()
        if total < 1.2 * previous:
            break
    used = weights > 0
    return Survey(nodes[used], weights[used], chi2 + table.leftover, residuals, int(lines))
