"""`reconstruct` for a matrix: scalar fits show the way, and a joint fit follows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.quadrature import common_grid, hats, subdivided
from adsdl.spectral.data.correlator import Correlator, real_parts
from adsdl.spectral.data.hermitian import Matrices, combination
from adsdl.spectral.kernels import Kernel
from adsdl.spectral.models.matrix.joint import fit_jointly
from adsdl.spectral.models.matrix.priors import Layout, best_axes
from adsdl.spectral.models.posterior import Member, Settings
from adsdl.spectral.problem.matrix import MatrixProblem, basis_for
from adsdl.spectral.problem.prepare import prepare
from adsdl.spectral.problem.problem import Problem
from adsdl.spectral.results.matrix import assess_matrix
from adsdl.spectral.results.regridding import resampled
from adsdl.spectral.results.spectrum import Spectrum

_KNOTS, _POINTS_A_CELL = 134, 3
_DRAWS, _LEAST_DRAWS = 80, 40
_FLOOR = 1e-4  # of the trace's maximum; weight can still appear where the scalar fits have none

Scalar = Callable[..., Spectrum]  # `reconstruct` of a correlator, with some options changed


def reconstruct_matrix(
    data: Correlator,
    kernel: Kernel,
    grid: Array | None,
    scalar: Scalar,
    settings: Settings,
    knowledge: dict[str, Any],
) -> Spectrum:
    if data.errors is None:
        raise ValueError("A matrix needs errors. State a noise level, as in errors=1e-4.")
    if knowledge["moments"] is not None or not (knowledge["positive"] or knowledge["norm"] is None):
        raise ValueError("A matrix takes no moments, and a norm only if it is positive.")
    (basis, is_complex), size = basis_for(data, kernel), data.values.shape[1]
    count = max(settings.members or _DRAWS * 3 // max(size, 3), _LEAST_DRAWS)

    def fit(matrix: Matrices, **changes: Any) -> Spectrum:
        return scalar(combination(data, matrix, is_complex), members=count, **changes)

    directions = (
        np.eye(size)[None] / size if knowledge["positive"] else _principal(data, basis, is_complex)
    )
    first = fit(directions[0])
    options: dict[str, Any] = knowledge | {
        "norm": None,
        "examples": None,
        "constant": first.offsets is not None,
    }
    alone = prepare(first.data, kernel, first.omega if grid is None else grid, **options)
    problem = MatrixProblem.of(
        data, alone, *(knowledge[name] for name in ("symmetric", "constant", "rescale_errors"))
    )
    constant = bool(problem.equations[0].terms)
    if knowledge["positive"]:
        axes = best_axes(problem, first.omega / alone.equations.frequency, first.rho)
        fits = [first, *(fit(np.outer(axis, axis.conj()), constant=constant) for axis in axes.T)]
        omega, curves, members = _jointly(
            problem, alone, axes, fits, grid, count, settings, knowledge
        )
    else:
        omega = first.omega
        fits = [fit(matrix, constant=constant, omega=omega) for matrix in directions]
        weights = np.einsum("kab,mba->km", directions, problem.basis).real
        curves = np.stack([own.curves for own in fits], axis=-1) @ weights
        members = first.members
    return assess_matrix(data, problem, omega, curves, members, fits, settings.seed)


def _principal(data: Correlator, basis: Matrices, is_complex: bool) -> Matrices:
    """Orthonormal combinations of the components, the largest first, that are not exactly zero."""
    values = np.array(
        [real_parts(combination(data, matrix, is_complex).values) for matrix in basis]
    )
    axes, sizes, rows = np.linalg.svd(values, full_matrices=False)
    axes = axes * np.sign(rows[np.arange(len(rows)), np.abs(rows).argmax(axis=1)])
    return np.tensordot(axes[:, sizes > 1e-12 * sizes[0]].T, basis, 1)


def _jointly(
    problem: MatrixProblem,
    trace: Problem,
    axes: Matrices,
    fits: list[Spectrum],
    grid: Array | None,
    count: int,
    settings: Settings,
    knowledge: dict[str, Any],
) -> tuple[Array, Array, tuple[Member, ...]]:
    """The grid, and the components on it as (1 + draws, grid, components), in the user's units."""
    equations = trace.equations
    low, high = equations.frequency * np.array([equations.low, equations.high])
    knots = common_grid([np.unique(np.clip(fit.omega, low, high)) for fit in fits], _KNOTS)
    omega = subdivided(knots, np.full(len(knots) - 1, _POINTS_A_CELL)) if grid is None else grid
    to_grid = hats(knots, omega).toarray()
    if knowledge["symmetric"]:
        to_grid = (to_grid + hats(knots, -omega).toarray()) / 2
    to_grid *= ((omega >= knots[0]) & (omega <= knots[-1]) & ((omega != 0) | (not equations.odd)))[
        :, None
    ]

    chosen = [np.append(0, 1 + np.arange(count) * len(fit.draws) // count) for fit in fits]
    scalars = np.array(
        [
            resampled(fit.curves[own], fit.omega, knots)
            for fit, own in zip(fits, chosen, strict=True)
        ]
    )
    scalars = np.maximum(scalars / equations.density, 0)
    shape = replace(trace, default_model=None).shape(knots / equations.frequency)
    floor = _FLOOR * scalars[0, 0].max() * shape / shape.max() + 1e-100
    layout = Layout(
        knots / equations.frequency,
        omega / equations.frequency,
        to_grid,
        scalars[0],
        np.moveaxis(scalars[1:], 0, -1),
        floor,
    )
    norm = knowledge["norm"]
    known = None if norm is None else tuple(np.append(norm, 0)[:2] / equations.weight)
    curves, members = fit_jointly(problem, axes, layout, known, settings)
    return omega, curves * equations.density, members
