"""What Adam minimises, as a function of a representation's output f.

L = misfit + λ_s Σ (ρᵢ − ρᵢ₋₁)², on data and spectra rescaled to the authors' sizes. The weight
decay is part of Adam's update.
"""

from typing import NamedTuple

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.jit import kernel, scalar
from adsdl.spectral.inversion import GridProblem, Inversion

DATA_SIZE = 0.2  # the authors' largest datum; their penalties are tuned to it
LARGEST_OMEGA = 20.0  # the end of their grid, and so the largest ρ that an output of 1 gives
_OVERSHOOT = 30.0  # ρ = ω on that grid gives a correlator this many times their data


class Loss(NamedTuple):
    """The fitted data are D = mixing × matrix × f, and ρ = envelope × f."""

    matrix: Array
    mixing: Array
    data: Array
    relative: int  # how many of the first data have their squared miss divided by D
    envelope: Array
    rows: Array  # working memory from here on
    misses: Array


def output_gain(inversion: Inversion, problem: GridProblem) -> float:
    """The factor on `problem.envelope` by which an output of 1 overshoots as the authors' does."""
    equations = inversion.equations
    whitened = inversion.table.basis[: equations.points] @ problem.matrix.sum(axis=1)
    flat = equations.whitening.undo(whitened)
    return float(_OVERSHOOT * np.abs(equations.values).max() / np.abs(flat).max())


def rescaled_loss(name: str, inversion: Inversion, problem: GridProblem, gain: float) -> Loss:
    """The loss called `name`, for outputs f that stand for ρ = gain × problem.envelope × f."""
    equations, basis = inversion.equations, inversion.table.basis
    points = equations.points
    mixing, data = np.eye(len(problem.target)), problem.target
    if name != "chi2":
        scale = DATA_SIZE / np.abs(equations.values).max()
        plain = np.column_stack([equations.whitening.undo(row) for row in basis[:points].T])
        # Without errors to go by, a known moment counts as much as all the data together.
        moments = equations.target[points:]
        weights = scale * np.linalg.norm(equations.values) / np.maximum(np.abs(moments), 1e3)
        mixing = np.vstack([scale * plain, weights[:, None] * basis[points:]])
        data = np.append(scale * equations.values, weights * moments)
    if name == "squares":  # Only the part of the data that the rows can reach matters.
        reachable, mixing = np.linalg.qr(mixing)
        data = reachable.T @ data
    if name == "relative" and (equations.is_complex or (equations.values <= 0).any()):
        raise ValueError(
            "loss='relative' divides by the correlator, whose values must all be real and of one "
            "sign; use loss='squares' or loss='chi2'."
        )
    return Loss(
        gain * problem.matrix,
        np.ascontiguousarray(mixing),
        data,
        points if name == "relative" else 0,
        LARGEST_OMEGA * problem.envelope / problem.envelope.max(),
        np.empty(len(problem.target)),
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


@kernel
def loss_and_gradient(loss: Loss, values: Array, smoothness: float, gradient: Array) -> float:
    """L(f), with ∂L/∂f = matrixᵀ mixingᵀ ∂L/∂D + the penalty's gradient written to `gradient`."""
    np.dot(loss.matrix, values, loss.rows)
    np.dot(loss.mixing, loss.rows, loss.misses)
    total = 0.0
    for i in range(loss.data.size):
        term, loss.misses[i] = misfit(loss.data[i], loss.misses[i], i < loss.relative)
        total += term
    np.dot(loss.misses, loss.mixing, loss.rows)
    np.dot(loss.rows, loss.matrix, gradient)
    if smoothness > 0.0:
        total += _smoothness_and_gradient(loss.envelope, values, smoothness, gradient)
    return total


@kernel
def _smoothness_and_gradient(
    envelope: Array, values: Array, smoothness: float, gradient: Array
) -> float:
    """λ Σ (ρᵢ₊₁ − ρᵢ)². Each step pulls its two ends together with a force of 2λ times itself."""
    total = 0.0
    for i in range(values.size - 1):
        step = envelope[i + 1] * values[i + 1] - envelope[i] * values[i]
        total += step * step
        gradient[i] -= 2.0 * smoothness * step * envelope[i]
    for i in range(values.size - 1):
        step = envelope[i + 1] * values[i + 1] - envelope[i] * values[i]
        gradient[i + 1] += 2.0 * smoothness * step * envelope[i + 1]
    return smoothness * total
