"""Fits a matrix around what scalar fits say of its trace, and of its diagonal in the best basis.

In that basis each element holds fewer peaks than in the user's, so the atlas resolves them better.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.ensemble import member_stream, run_members
from adsdl.engine.gauss_newton import STATUS_NAMES, LeastSquares, minimise
from adsdl.engine.quadrature import trapezoid_weights
from adsdl.spectral.data.hermitian import Matrices, common_axes
from adsdl.spectral.models.matrix.exponential import Exponential
from adsdl.spectral.models.mixture.network.steps import matern_waves
from adsdl.spectral.models.posterior import Member, Settings
from adsdl.spectral.problem.matrix import MatrixProblem

_WAVES, _LENGTH, _SMOOTHNESS = 24, 0.11, 2.0
# A draw takes this share of its own scalar draw, and this much of the prior's spread. Larger ones
# take the 68% band past 80%, and with smaller ones the 95% band holds under 88% of some families.
_OWN_SHARE, _BOLDNESS = 0.85, 0.6
_TOLERANCE = 0.3  # of a draw, for each row; 0.1 changes no figure
_HELD = 1e-5  # the relative error of a norm that is stated without one


class _Prior(NamedTuple):
    name: str
    trace_share: float  # of the mean's diagonal; the rest is each element's own scalar fit
    diagonal: float  # the spread of h there, and in the other elements
    others: float


# Alone they have 1.61 and 1.56 times less error than ana_cont on the tuning suite; together 1.64.
_PRIORS = (
    _Prior("diagonal", 0.07, 0.4, 0.7),
    _Prior("trace", 1.0, 1.0, 1.0),
)


def best_axes(problem: MatrixProblem, omega: Array, trace: Array) -> Matrices:
    """The basis in which a heavily smoothed, linear estimate of ρ is most nearly diagonal."""
    weights = trapezoid_weights(omega)
    kernels = problem.factors @ problem.table.trapezoid(omega)
    pulled = kernels * (trace + 0.05 * trace.max()) / weights
    grams = pulled @ kernels.mT
    grams += 1e-8 * np.trace(grams, axis1=1, axis2=2).mean() * np.eye(grams.shape[1])
    rho = np.tensordot(
        (np.linalg.solve(grams, problem.targets[..., None]).mT @ pulled)[:, 0].T, problem.basis, 1
    )
    return common_axes(rho * np.sqrt(weights)[:, None, None], np.tensordot(weights * omega, rho, 1))


@dataclass(frozen=True)
class Layout:
    """ρ on `omega` is `to_grid` @ its values at knots, in the problem's units."""

    omega: Array
    to_grid: Array
    trace: Array  # (1 + draws, knots), over the size of the matrix
    diagonal: Array  # (1 + draws, knots, size)
    floor: Array  # the least that the mean may be


def fit_jointly(
    problem: MatrixProblem,
    axes: Matrices,
    layout: Layout,
    norm: tuple[float, float] | None,
    settings: Settings,
) -> tuple[Array, tuple[Member, ...]]:
    """The components on the grid, as (1 + draws, grid, components); and the fits behind them."""
    size, count = len(axes), len(layout.trace) - 1
    kernels = problem.factors @ (problem.table.trapezoid(layout.omega) @ layout.to_grid)
    targets, mixing = problem.targets, problem.mixing
    if norm is not None:
        kernels, targets, mixing = _with_norm(
            problem, kernels, trapezoid_weights(layout.omega) @ layout.to_grid, *norm
        )
    waves = matern_waves(len(layout.floor), _WAVES, _LENGTH, _SMOOTHNESS)
    models = []
    for prior in _PRIORS:
        spreads = np.where(np.arange(len(problem.basis)) < size, prior.diagonal, prior.others)
        shared = problem.basis, kernels, problem.rotation(axes), mixing, waves, spreads
        models.append(Exponential(*shared, _mean(prior, layout, 0, len(spreads)), targets.ravel()))
    run = partial(run_members, threads=settings.threads, executor=settings.executor)
    best: list[Any] = run(
        _fitted, [(model, np.zeros(len(waves) * len(spreads)), 0.05) for model in models]
    )

    jobs, rng = [], member_stream(settings.seed, 6)
    least = min(fit[2].chi2 for fit in best)
    usable = [k for k, fit in enumerate(best) if fit[2].chi2 < least + targets.size**0.5 * 5 + 10]
    for draw in range(1, 1 + count):
        which = usable[draw % len(usable)]
        model, offset = (
            models[which],
            _BOLDNESS * rng.standard_normal((len(spreads), len(waves))),
        )
        noise = (model.rotation @ rng.standard_normal(targets.shape)).ravel()
        noise = noise if mixing is None else np.linalg.solve(mixing, noise)
        mean = _mean(_PRIORS[which], layout, draw, len(spreads)) + waves.T @ (
            offset.T * model.spreads
        )
        start = best[which][0] - offset.ravel()
        jobs.append(
            (
                replace(model, mean=mean, target=model.target + noise),
                start,
                _TOLERANCE * targets.size,
            )
        )
    draws = run(_fitted, jobs)
    kept = [fit[1] for fit in draws if fit[2].chi2 < 2 * (least + targets.size) + 10]
    if len(kept) < count / 4:
        raise RuntimeError("Too few refits of the matrix converged for an error estimate.")
    values = np.array([np.mean([best[k][1] for k in usable], axis=0), *kept])
    members = tuple(
        Member(
            f"matrix around its {prior.name}",
            (k in usable) / len(usable),
            end.chi2 + problem.leftover,
            end.steps,
            STATUS_NAMES[end.status],
        )
        for k, (prior, (_, _, end)) in enumerate(zip(_PRIORS, best, strict=True))
    )
    return layout.to_grid @ values, members


def _mean(prior: _Prior, layout: Layout, draw: int, count: int) -> Array:
    """h at the prior's centre. A draw keeps a little of the estimate, since it cannot fill a zero."""
    trace = (1 - _OWN_SHARE) * layout.trace[0] + _OWN_SHARE * layout.trace[draw]
    diagonal = (1 - _OWN_SHARE) * layout.diagonal[0] + _OWN_SHARE * layout.diagonal[draw]
    values = (prior.trace_share * trace + layout.floor)[:, None] + (
        1 - prior.trace_share
    ) * diagonal
    return np.pad(np.log(values), ((0, 0), (0, count - values.shape[1])))


def _fitted(job: tuple[Exponential, Array, float]) -> tuple[Array, Array, Any]:
    model, theta, tolerance = replace(job[0]), job[1].copy(), job[2]
    problem = LeastSquares(model.residuals_at, model.jacobian_at)
    minimum = minimise(problem, theta, len(model.target), 80, tolerance, True, cooling=0.003)
    return theta, model.values, minimum


def _with_norm(
    problem: MatrixProblem, kernels: Array, weights: Array, value: float, error: float
) -> tuple[Array, Array, Array | None]:
    """One more row for each component: ∫ρ dω is `value` times the unit matrix."""
    error, (count, rows, _) = max(error, _HELD * value), kernels.shape
    kernels = np.concatenate([kernels, np.tile(weights / error, (count, 1, 1))], axis=1)
    targets = np.column_stack(
        [problem.targets, value / error * np.trace(problem.basis, axis1=1, axis2=2).real]
    )
    if problem.mixing is None:
        return kernels, targets, None
    mixing, old = np.eye(targets.size), np.flatnonzero(np.arange(targets.size) % (rows + 1) < rows)
    mixing[np.ix_(old, old)] = problem.mixing
    return kernels, targets, mixing
