"""How far a fit's output f can move, for noise and prior together: Laplace's approximation.

No Jacobian is stored, so changes along a direction come from central differences.
"""

from typing import Any

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.draws import conditioned
from adsdl.engine.ensemble import checkpoint
from adsdl.engine.gauss_newton import evaluate, linearise, move
from adsdl.engine.jit import compiled_copy, kernel, portable

_STEP = 1e-6
_BATCH = 1_000_000  # random numbers held at a time


def deviations(problem: Any, parameters: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` draws of δf, for a `Problem` that keeps its `matrix` and its last f, `values`."""
    products, rows = _compiled if isinstance(problem, tuple) else _products, len(problem.target)
    gram, found = np.empty((rows, rows)), []

    def along(changes: Array) -> Array:
        of_values = np.empty((len(changes), len(problem.values)))
        products(problem, parameters, gram, np.empty((0, rows)), changes, of_values)
        return of_values

    def pull(duals: Array) -> Array:
        changes = np.empty((len(duals), len(parameters)))
        products(problem, parameters, gram, duals, changes, np.empty((0, 0)))
        return changes

    for draws in np.array_split(range(count), min(count, count * len(parameters) // _BATCH + 1)):
        checkpoint()
        prior = rng.standard_normal((len(draws), len(parameters)))
        found.append(along(conditioned(prior, along(prior) @ problem.matrix.T, gram, pull, rng)))
    return np.vstack(found)


@portable
def _products(
    problem: Any, parameters: Array, gram: Array, duals: Array, changes: Array, of_values: Array
) -> None:
    """Fill `gram` with J Jᵀ, `changes` with Jᵀa for any `duals`, and any `of_values` with δf."""
    moved, residuals = np.empty(parameters.size), np.empty(len(gram))
    evaluate(problem, parameters, residuals)
    linearise(problem, parameters, gram, residuals)
    for draw in range(len(duals)):
        move(problem, parameters, 1.0, duals[draw], changes[draw])
    for draw in range(len(of_values)):
        for step in (-_STEP, _STEP):
            _combine(1.0, parameters, step, changes[draw], moved)
            evaluate(problem, moved, residuals)
            before = of_values[draw] if step > 0 else problem.values
            _combine(1.0 * (step > 0), before, 0.5 / step, problem.values, of_values[draw])


_compiled = compiled_copy(_products, "laplace_products")


@kernel
def _combine(a: float, x: Array, b: float, y: Array, result: Array) -> None:
    for i in range(result.size):
        result[i] = a * x[i] + b * y[i]
