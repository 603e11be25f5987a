"""What Adam minimises, as a function of a representation's output f.

L = misfit + λ_s Σ (ρᵢ − ρᵢ₋₁)², on data and spectra rescaled to the authors' sizes. The weight
decay is part of Adam's update.
"""

from typing import NamedTuple

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.jit import inlined, scalar
from adsdl.spectral.problem.problem import Problem

DATA_SIZE = 0.2  # the authors' largest datum; their penalties are tuned to it
LARGEST_OMEGA = 20.0  # the end of their grid, and so the largest ρ that an output of 1 gives
_OVERSHOOT = 30.0  # ρ = ω on that grid gives a correlator this many times their data


class Loss(NamedTuple):
    """The fitted data are D = mixing × matrix × f, and ρ = envelope × f."""

    matrix: Array
    mixing: Array  # the identity, unless the loss needs each datum on its own
    data: Array
    relative: int  # how many of the first data have their squared miss divided by D
    envelope: Array
    rows: Array  # working memory from here on
    misses: Array


def output_gain(problem: Problem, matrix: Array) -> float:
    """The factor on f by which an output of 1 overshoots the data as the authors' does."""
    equations = problem.equations
    flat = equations.whitening.undo(problem.table.basis[: equations.points] @ matrix.sum(axis=1))
    return float(_OVERSHOOT * np.abs(equations.numbers.values).max() / np.abs(flat).max())


def rescaled_loss(name: str, problem: Problem, matrix: Array, envelope: Array) -> Loss:
    """The loss called `name`, for outputs f with ∫ k ρ dω = matrix × f and ρ ∝ envelope × f."""
    equations, basis, data = problem.equations, problem.table.basis, problem.table.target
    points, values, mixing = equations.points, equations.numbers.values, np.eye(len(data))
    if name != "chi2":
        scale = DATA_SIZE / np.abs(values).max()
        # Without errors to go by, a known moment counts as much as all the data together.
        moments = equations.target[points:]
        weights = np.linalg.norm(scale * values) / np.maximum(np.abs(moments), 1e3)
        plain = equations.whitening.undo(basis[:points])
        mixing = np.vstack([scale * plain, weights[:, None] * basis[points:]])
        data = np.append(scale * values, weights * moments)
    if name == "squares":  # Only the part of the data that the rows can reach matters.
        reachable, triangle = np.linalg.qr(mixing)
        matrix, mixing, data = triangle @ matrix, np.eye(len(triangle)), reachable.T @ data
    if name == "relative" and (equations.numbers.is_imaginary.any() or (values <= 0).any()):
        raise ValueError(
            "loss='relative' divides by the correlator, whose values must all be real and of one "
            "sign; use loss='squares' or loss='chi2'."
        )
    return Loss(
        matrix,
        np.ascontiguousarray(mixing),
        data,
        points if name == "relative" else 0,
        LARGEST_OMEGA * envelope / envelope.max(),
        np.empty(len(matrix)),
        np.empty(len(data)),
    )


@scalar
def misfit(datum: float, fitted: float, relative: bool) -> tuple[float, float]:
    """(Dᵢ − D)² or the printed (Dᵢ − D)²/D, and its derivative in the fitted value D."""
    miss = fitted - datum
    if relative:
        ratio = miss / fitted
        return miss * ratio, ratio * (2.0 - ratio)
    return miss * miss, 2.0 * miss


@inlined
def loss_and_gradient(loss: Loss, values: Array, smoothness: float, gradient: Array) -> float:
    """L(f), with ∂L/∂f = matrixᵀ mixingᵀ ∂L/∂D + the penalty's gradient written to `gradient`."""
    _product(loss.matrix, values, loss.rows if loss.relative else loss.misses)
    if loss.relative:
        _product(loss.mixing, loss.rows, loss.misses)
    total = 0.0
    for i in range(loss.data.size):
        term, loss.misses[i] = misfit(loss.data[i], loss.misses[i], i < loss.relative)
        total += term
    if loss.relative:
        _transposed_product(loss.mixing, loss.misses, loss.rows)
    _transposed_product(loss.matrix, loss.rows if loss.relative else loss.misses, gradient)
    if smoothness > 0.0:
        total += _smoothness_and_gradient(loss.envelope, values, smoothness, gradient)
    return total


@inlined
def _product(matrix: Array, vector: Array, result: Array) -> None:
    """y = M x. On so few rows, loops are faster than a call to BLAS."""
    for i in range(result.size):
        total = 0.0
        for j in range(vector.size):
            total += matrix[i, j] * vector[j]
        result[i] = total


@inlined
def _transposed_product(matrix: Array, vector: Array, result: Array) -> None:
    """∂L/∂x = Mᵀ ∂L/∂y, two rows at a time."""
    odd = vector.size % 2
    for j in range(result.size):
        result[j] = odd * vector[0] * matrix[0, j]
    for i in range(1 if odd else 0, vector.size, 2):
        upper, lower = vector[i], vector[i + 1]
        for j in range(result.size):
            result[j] += upper * matrix[i, j] + lower * matrix[i + 1, j]


@inlined
def _smoothness_and_gradient(
    envelope: Array, values: Array, smoothness: float, gradient: Array
) -> float:
    """λ Σ (ρᵢ₊₁ − ρᵢ)². Each step pulls its two ends together with a force of 2λ times itself."""
    last = values.size - 1
    first_step, last_step = _rise(envelope, values, 0), _rise(envelope, values, last - 1)
    gradient[0] -= 2.0 * smoothness * envelope[0] * first_step
    gradient[last] += 2.0 * smoothness * envelope[last] * last_step
    total = first_step * first_step
    for i in range(last - 1):
        below, above = _rise(envelope, values, i), _rise(envelope, values, i + 1)
        total += above * above
        gradient[i + 1] += 2.0 * smoothness * envelope[i + 1] * (below - above)
    return smoothness * total


@scalar
def _rise(envelope: Array, values: Array, i: int) -> float:
    """ρᵢ₊₁ − ρᵢ."""
    return envelope[i + 1] * values[i + 1] - envelope[i] * values[i]
