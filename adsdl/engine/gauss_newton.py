"""Gauss-Newton in data space: minimises χ² + a prior, with one small linear system a step.

Take residuals r with Jacobian J, and a prior whose curvature is H and whose minimum lies at θ − p.
The damped step δ minimises |r + Jδ|²/s² + |p + δ|²_H + μ|δ|²_H. With c = 1/(1 + μ) it is

    δ = c (H⁻¹Jᵀ a − p),    where    (c J H⁻¹ Jᵀ + s² I) a = c J p − r.

The system has one row for each datum, however many parameters there are. The noise level s starts
where the first guess already fits, and falls to 1.

With more data than parameters, and H = I, multiply through by Jᵀ. The system for b = Jᵀa has the
same form, with JᵀJ for J Jᵀ and Jᵀr for r. A problem chooses that by offering `pull`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.cholesky import factorise, solve
from adsdl.engine.jit import by_method, ordered, portable

CONVERGED, OUT_OF_STEPS, NOT_FINITE, GAVE_UP = 0, 1, 2, 3
STATUS_NAMES = ("converged", "out of steps", "not finite", "gave up")

_CORRECTIONS = 3  # second-order corrections tried before a step is damped more
_MAX_DAMPING = 1e16
_STEPS_A_LEVEL = 4  # steps before the noise level falls, if they do not converge sooner
_PATIENCE = 15  # steps, at the present gain, within which a fit must reach its ceiling


class Problem(Protocol):
    """What `minimise` needs. Written as a NamedTuple of arrays, it also runs inside kernels."""

    def evaluate(self, parameters: Array, residuals: Array) -> float:
        """Fill in r, and return the prior's cost, −2 ln prior."""

    def linearise(self, parameters: Array, gram: Array, drift: Array) -> None:
        """Fill in J H⁻¹ Jᵀ and J p. The last call to `evaluate` had the same parameters."""

    def move(self, parameters: Array, shrink: float, dual: Array, moved: Array) -> None:
        """Fill in θ + c (H⁻¹Jᵀ a − p), as last linearised, for c = `shrink` and a = `dual`."""


@by_method
def evaluate(problem: Problem, parameters: Array, residuals: Array) -> float:
    return problem.evaluate(parameters, residuals)


@by_method
def linearise(problem: Problem, parameters: Array, gram: Array, drift: Array) -> None:
    problem.linearise(parameters, gram, drift)


@by_method
def move(problem: Problem, parameters: Array, shrink: float, dual: Array, moved: Array) -> None:
    problem.move(parameters, shrink, dual, moved)


@by_method
def pull(problem: Problem, residuals: Array, pulled: Array) -> None:
    """The residuals as the system takes them: r itself, unless the problem fills in Jᵀr."""
    copy(residuals, pulled)


class Minimum(NamedTuple):
    """Where `minimise` ended. Laplace's evidence is −(chi2 + prior_cost + log_determinant)/2."""

    chi2: float
    prior_cost: float
    log_determinant: float  # ln det(I + J H⁻¹ Jᵀ)
    steps: int
    status: int


@portable
def minimise(
    problem: Problem,
    parameters: Array,
    rows: int,
    max_steps: int,
    tolerance: float,
    anneal: bool,
    ceiling: float = math.inf,
    cooling: float = 0.1,
    pulled_size: int = 0,
) -> Minimum:
    """Move `parameters`, in place, until a step gains less than `tolerance` in χ² + prior.

    The problem has `rows` residuals, and is left evaluated and linearised at the result. The fit
    gives up once χ² + prior + ln det, which only grows as s falls, cannot end below `ceiling`.
    `cooling` is the factor on s² from one level to the next. `pulled_size` is the length of Jᵀr,
    for a problem that offers it.
    """
    size = pulled_size if pulled_size else rows
    residuals, trial_residuals, pulled = np.empty(rows), np.empty(rows), np.empty(size)
    drift, dual, first_dual = np.empty(size), np.empty(size), np.empty(size)
    gram, factor = np.empty((size, size)), np.empty((size, size))
    trial = np.empty(parameters.size)

    prior_cost = evaluate(problem, parameters, residuals)
    chi2 = squared_norm(residuals)
    if not chi2 + prior_cost < math.inf:
        return Minimum(chi2, prior_cost, math.nan, 0, NOT_FINITE)
    variance = max(1.0, chi2 / rows) if anneal else 1.0
    damping, status, steps, steps_at_level = 0.0, OUT_OF_STEPS, 0, 0
    linearise(problem, parameters, gram, drift)

    while steps < max_steps and status == OUT_OF_STEPS:
        cost = chi2 / variance + prior_cost
        gain, failures = 0.0, 0
        while gain <= 0.0 and damping < _MAX_DAMPING:
            shrink = 1.0 / (1.0 + damping)
            if not factorise(gram, shrink, variance, factor) < math.inf:
                return Minimum(chi2, prior_cost, math.nan, steps, NOT_FINITE)
            pull(problem, residuals, pulled)
            _solve_for_step(factor, shrink, drift, pulled, first_dual, dual)
            previous = math.inf
            for _ in range(_CORRECTIONS + 1):
                move(problem, parameters, shrink, dual, trial)
                trial_prior = evaluate(problem, trial, trial_residuals)
                trial_chi2 = squared_norm(trial_residuals)
                trial_cost = trial_chi2 / variance + trial_prior
                if trial_cost < cost:
                    gain, chi2, prior_cost = cost - trial_cost, trial_chi2, trial_prior
                    break
                if not trial_cost < previous:
                    break
                previous = trial_cost
                pull(problem, trial_residuals, pulled)
                _correct_for_curvature(factor, variance, first_dual, pulled, dual)
            if gain <= 0.0:
                if abs(previous - cost) < 1e-3 * tolerance:  # already at the bottom
                    break
                failures += 1
                damping = max(0.5, damping * 2.0 ** (failures + 1))

        steps += 1
        steps_at_level += 1
        if gain > 0.0:
            copy(trial, parameters)
            copy(trial_residuals, residuals)
        else:
            evaluate(problem, parameters, residuals)
        linearise(problem, parameters, gram, drift)
        # A small gain under heavy damping says nothing, unless a longer step has just failed.
        settled = gain <= 0.0 or (gain < tolerance and (failures > 0 or damping < 1.0))
        if ceiling < math.inf and steps > 2 and (failures > 0 or damping < 1.0):
            occam = factorise(gram, 1.0 / variance, 1.0, factor)
            if chi2 / variance + prior_cost + occam - _PATIENCE * gain > ceiling:
                status = GAVE_UP
                break
        damping = damping / 5.0 if gain > 0.0 else 0.0
        if variance == 1.0 and settled:
            status = CONVERGED
        elif variance > 1.0 and (gain < 0.1 * rows or steps_at_level >= _STEPS_A_LEVEL):
            variance, steps_at_level = max(1.0, variance * cooling), 0

    return Minimum(chi2, prior_cost, factorise(gram, 1.0, 1.0, factor), steps, status)


@ordered
def _solve_for_step(
    factor: Array, shrink: float, drift: Array, residuals: Array, first_dual: Array, dual: Array
) -> None:
    """a = (c J H⁻¹ Jᵀ + s² I)⁻¹ (c J p − r), written to both duals."""
    for i in range(dual.size):
        dual[i] = shrink * drift[i] - residuals[i]
    solve(factor, dual)
    copy(dual, first_dual)


@ordered
def _correct_for_curvature(
    factor: Array, variance: float, first_dual: Array, trial_residuals: Array, dual: Array
) -> None:
    """The linear model promised residuals −s²a. Solve again for what the trial missed them by."""
    for i in range(dual.size):
        trial_residuals[i] += variance * first_dual[i]
    solve(factor, trial_residuals)
    for i in range(dual.size):
        dual[i] -= trial_residuals[i]


@ordered
def squared_norm(vector: Array) -> float:
    """Σ vᵢ²."""
    return float(np.dot(vector, vector))


@ordered
def copy(source: Array, destination: Array) -> None:
    """A loop, since Numba takes seconds to compile `destination[:] = source`."""
    for i in range(source.size):
        destination[i] = source[i]


@ordered
def linear_residuals(matrix: Array, values: Array, target: Array, residuals: Array) -> None:
    """residuals = matrix @ values − target."""
    np.dot(matrix, values, residuals)
    for i in range(residuals.size):
        residuals[i] -= target[i]


@ordered
def linearise_dense(jacobian: Array, parameters: Array, gram: Array, drift: Array) -> None:
    """`Problem.linearise` for a stored Jacobian and a unit Gaussian prior: J Jᵀ and J θ."""
    np.dot(jacobian, jacobian.T, gram)
    np.dot(jacobian, parameters, drift)


@ordered
def move_dense(
    jacobian: Array, parameters: Array, shrink: float, dual: Array, moved: Array
) -> None:
    """`Problem.move` for a stored Jacobian and a unit Gaussian prior: θ + c (Jᵀa − θ)."""
    for j in range(parameters.size):
        moved[j] = (1.0 - shrink) * parameters[j]
    for i in range(len(jacobian)):
        weight = shrink * dual[i]
        for j in range(parameters.size):
            moved[j] += weight * jacobian[i, j]


@dataclass
class LeastSquares:
    """The `Problem` |r(θ)|² + |θ|², for Python functions. Scale θ so that its prior is N(0, 1).

    `jacobian_at` is only called at the parameters that `residuals_at` saw last.
    """

    residuals_at: Callable[[Array], Array]
    jacobian_at: Callable[[Array], Array]

    def evaluate(self, parameters: Array, residuals: Array) -> float:
        residuals[:] = self.residuals_at(parameters)
        return squared_norm(parameters)

    def linearise(self, parameters: Array, gram: Array, drift: Array) -> None:
        self.jacobian = np.ascontiguousarray(self.jacobian_at(parameters))
        linearise_dense(self.jacobian, parameters, gram, drift)

    def move(self, parameters: Array, shrink: float, dual: Array, moved: Array) -> None:
        move_dense(self.jacobian, parameters, shrink, dual, moved)
