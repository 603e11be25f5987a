"""The noise of data from their own scatter: the part of them that no spectrum can give."""

from dataclasses import replace

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.spectral.data.correlator import Correlator
from adsdl.spectral.kernels import Kernel
from adsdl.spectral.problem.equations import Equations
from adsdl.spectral.problem.fine_table import FineTable
from adsdl.spectral.problem.problem import Problem
from adsdl.spectral.problem.scatter import is_misfit
from adsdl.spectral.problem.setting import equations_of
from adsdl.spectral.problem.table import column_norms

_LEAST_FREEDOM = 4  # directions of pure noise; these fix its size to 35%
_LEVELS = np.geomspace(1e-15, 1, 700)  # of the noise, relative to the values
_CLEAR = 6.0  # in −2 ln likelihood, by which uneven noise must beat even noise
_SHAPES = {0.0: "{}", 0.5: "{} × √(|value| × the largest)", 1.0: "{} × |value|"}


def with_errors_from_scatter(data: Correlator, kernel: Kernel, omega: Array | None) -> Correlator:
    """`data` with the likeliest errors ∝ |value|^p, for p = 0, ½ or 1, and a note."""
    sizes = np.abs(data.values)
    largest = sizes.max() or 1.0
    # A value that noise took near zero gets the size of its neighbours.
    order = np.argsort(data.x)
    padded = np.pad(sizes[order], 1, "edge")
    sizes[order] = np.median([padded[:-2], padded[1:-1], padded[2:]], axis=0)
    sizes = np.maximum(sizes / largest, 1e-100)
    # So small an error, relative to each value, is not raised and leaves copies recognisable.
    stated = replace(data, errors=1e-4 * largest * sizes)
    equations = equations_of(stated, kernel, omega, None)[0]
    table = FineTable.of(equations, omega is None)
    found = {
        power: _likeliest(table, sizes[equations.numbers.index % len(data)], power)
        for power in _SHAPES
    }
    power = min(found, key=lambda power: found[power][0] + _CLEAR * (power > 0))
    _, level, freedom = found[power]
    if freedom < _LEAST_FREEDOM:
        raise ValueError(
            "data has no errors, and too few points to show its own noise. State a noise level, as "
            "in Correlator(x, values, errors=1e-4) or --noise 1e-4."
        )
    size = _SHAPES[power].format(f"{level * (1 if power else largest):.2g}")
    note = f"The data have no errors. Their scatter gives {size}, taken as independent noise."
    return replace(data, errors=level * largest * sizes**power, notes=(*data.notes, note))


def _likeliest(table: FineTable, sizes: Array, power: float) -> tuple[float, float, float]:
    """−2 ln likelihood, the noise level, and how many directions show it.

    The model is Gaussian: masses of either sign, each about as large as the data allow. A constant
    in the real parts is free, as a self-energy has one.
    """
    equations, shape = table.equations, sizes**power
    numbers = equations.numbers
    columns = table.basis @ table.columns
    columns *= np.linalg.norm(equations.target) / column_norms(columns)
    columns = np.column_stack([columns, equations.whitening(1.0 * ~numbers.is_imaginary)])
    columns[:, -1] *= np.abs(numbers.values).max() * numbers.is_imaginary.any()
    factor = 1e-4 * sizes / shape  # to units of the largest value × shape
    target = equations.target * factor
    basis = np.linalg.qr(np.column_stack([table.basis, columns[:, -1]]) * factor[:, None])[0]
    left, signals, _ = np.linalg.svd(basis.T @ (columns * factor[:, None]), full_matrices=False)
    along = target @ basis @ left
    rest = np.sum((target - basis @ (left @ along)) ** 2)
    empty = len(target) - len(signals)
    variances = _LEVELS[:, None] ** 2 + (np.geomspace(1e-4, 1, 9)[:, None, None] * signals) ** 2
    costs = np.sum(along**2 / variances + np.log(variances), axis=2)
    costs += rest / _LEVELS**2 + 2 * empty * np.log(_LEVELS) + 2 * np.log(shape).sum()
    best = np.unravel_index(costs.argmin(), costs.shape)
    level = float(_LEVELS[best[1]])
    return float(costs[best]), level, empty + float(np.sum(level**2 / variances[best]))


def at_full_precision(problem: Problem) -> tuple[Problem, FineTable]:
    """The table for the errors as stated, or as the scatter shows them; and the problem, noted."""
    equations = problem.equations
    is_restored = equations.stated is not None and problem.error_scale == problem.misfit == 1
    table = FineTable.of(_as_stated(equations) if is_restored else equations, problem.given is None)
    freedom = len(table.basis) - len(table.target) - len(equations.terms)
    if is_restored and problem.may_rescale and is_misfit(table.leftover, max(freedom, 1)):
        scale = float(np.sqrt(table.leftover / max(freedom, 1)))
        note = (
            f"The data scatter by {scale:.3g} times their stated errors, which were scaled by that."
        )
        problem = replace(problem, error_scale=scale, notes=(*problem.notes, note))
        table = table.with_errors_scaled(scale)
    return problem, table


def _as_stated(equations: Equations) -> Equations:
    whitening = replace(equations.whitening, errors=equations.whitening.errors * equations.stated)
    return replace(equations, whitening=whitening, stated=None)
