"""How far a fit's output f can move, for noise and prior together: Laplace's approximation.

For a prior draw ξ and unit noise ε, δθ = ξ − Jᵀ (J Jᵀ + I)⁻¹ (J ξ + ε) is a draw from the
linearised posterior. The change in f along it comes from central differences.
"""

from typing import Any

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.cholesky import factorise, solve
from adsdl.engine.ensemble import checkpoint
from adsdl.engine.gauss_newton import evaluate, linearise, move
from adsdl.engine.jit import kernel, portable

_STEP = 1e-6
_BATCH = 1_000_000  # random numbers held at a time


def deviations(problem: Any, parameters: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` draws of δf, for a `Problem` that keeps its `target` and its last f, `values`."""
    fill = _fill_compiled if isinstance(problem, tuple) else _fill
    found = np.zeros((count, len(problem.values)))
    batch = max(1, _BATCH // len(parameters))
    for start in range(0, count, batch):
        checkpoint()
        part = found[start : start + batch]
        prior = rng.standard_normal((len(part), len(parameters)))
        fill(
            problem, parameters, prior, rng.standard_normal((len(part), len(problem.target))), part
        )
    return found


@portable
def _fill(problem: Any, parameters: Array, prior: Array, noise: Array, found: Array) -> None:
    rows = problem.target.size
    gram, factor = np.empty((rows, rows)), np.empty((rows, rows))
    seen, pull = np.empty(rows), np.empty(parameters.size)
    evaluate(problem, parameters, seen)
    linearise(problem, parameters, gram, seen)
    factorise(gram, 1.0, 1.0, factor)
    for draw in range(len(found)):
        change, dual = prior[draw], noise[draw]
        _derivative_along(problem, parameters, change, found[draw], seen)
        for i in range(rows):
            dual[i] += seen[i]
        solve(factor, dual)
        move(problem, parameters, 1.0, dual, pull)  # Jᵀa
        _combine(1.0, change, -1.0, pull, change)
        _derivative_along(problem, parameters, change, found[draw], seen)


@kernel
def _fill_compiled(
    problem: Any, parameters: Array, prior: Array, noise: Array, found: Array
) -> None:
    _fill(problem, parameters, prior, noise, found)


@portable
def _derivative_along(
    problem: Any, parameters: Array, change: Array, of_values: Array, of_residuals: Array
) -> None:
    moved, residuals = np.empty(parameters.size), np.empty(of_residuals.size)
    for side in range(2):
        step = _STEP if side else -_STEP
        _combine(1.0, parameters, step, change, moved)
        evaluate(problem, moved, residuals)
        _combine(float(side), of_values, 0.5 / step, problem.values, of_values)
        _combine(float(side), of_residuals, 0.5 / step, residuals, of_residuals)


@kernel
def _combine(a: float, x: Array, b: float, y: Array, result: Array) -> None:
    for i in range(result.size):
        result[i] = a * x[i] + b * y[i]
