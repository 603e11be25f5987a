"""A smooth Gaussian prior on a curve, as a filter that turns white noise ξ into that curve.

Two exponential filters in a row give the Matérn 3/2 process, at a cost linear in the grid:

    yᵢ = φᵢ yᵢ₋₁ + √(1 − φᵢ²) ξᵢ,    zᵢ = φᵢ zᵢ₋₁ + yᵢ (1 − φᵢ²)/√(1 + φᵢ²),

with φᵢ = e^(−stepᵢ/length). For Gauss-Newton it plays the part of the paper's smoothness penalty.
"""

import math
from typing import NamedTuple

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.jit import kernel

EXTRA_INPUTS = 2  # beyond one for each point: the rest of z₀, and a level common to all points


class SmoothPrior(NamedTuple):
    """The coefficients of the two filters."""

    memory: Array
    first_gain: Array
    second_gain: Array


def smooth_prior(position: Array, length: float) -> SmoothPrior:
    """Unit variance at each position, correlated over `length`, plus a level of unit variance."""
    memory = np.exp(-np.diff(position, prepend=-np.inf) / length)
    fresh = 1 - memory**2
    second_gain = fresh / np.sqrt(1 + memory**2)
    second_gain[0] = math.sqrt(0.5)  # z and y share half of their variance
    return SmoothPrior(memory, np.sqrt(fresh), second_gain)


@kernel
def smooth_forward(prior: SmoothPrior, noise: Array, curve: Array) -> None:
    """curve = S ξ."""
    y, z, level = 0.0, prior.second_gain[0] * noise[-2], noise[-1]
    for i in range(curve.size):
        y = prior.memory[i] * y + prior.first_gain[i] * noise[i]
        z = (prior.memory[i] if i else 1.0) * z + prior.second_gain[i] * y
        curve[i] = z + level


@kernel
def smooth_backward(prior: SmoothPrior, curve_gradient: Array, noise_gradient: Array) -> None:
    """∂L/∂ξ = Sᵀ ∂L/∂curve: the same filters, run from the far end."""
    y, z, level, memory = 0.0, 0.0, 0.0, 0.0
    for i in range(curve_gradient.size - 1, -1, -1):
        z = memory * z + curve_gradient[i]
        y = memory * y + prior.second_gain[i] * z
        noise_gradient[i] = prior.first_gain[i] * y
        level += curve_gradient[i]
        memory = prior.memory[i]
    noise_gradient[-2], noise_gradient[-1] = prior.second_gain[0] * z, level
