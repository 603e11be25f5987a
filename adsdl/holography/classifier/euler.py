"""The Euler network of arXiv:2005.02636, and its adjoint, written to be read.

A spin-S mode obeys v″ = B′v′ − m²v. Each layer is one Euler step of it, eq. (12), and the weights
are B′ at z = Δz, 2Δz, ..., NΔz. Lengths are in AdS radii. The steps use

    p = Δz v′,    gain = 1 + Δz B′,    μ = (Δz m)²,

which saves a multiplication in each. A name that ends in `_bar` is the loss's derivative by it.
"""

import math

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.jit import inlined, kernel, portable, scalar


@scalar
def step_forward(v: float, p: float, gain: float, mu: float) -> tuple[float, float]:
    """v ← v + p,  p ← gain p − μ v, both from their old values."""
    return v + p, gain * p - mu * v


@scalar
def step_backward(
    v_bar: float, p_bar: float, p: float, gain: float, mu: float
) -> tuple[float, float, float]:
    """The transposed step: v̄ ← v̄ − μ p̄,  p̄ ← v̄ + gain p̄; and p̄ p, the derivative by the gain."""
    return v_bar - mu * p_bar, v_bar + gain * p_bar, p_bar * p


@scalar
def first_layer(spin: int) -> tuple[float, float]:
    """(v, p) of v = z^(2S) at z = Δz, eq. (14), in units of Δz^(2S)."""
    return 1.0, 2.0 * spin


@inlined
def propagate_forward(b_prime: Array, mu: float, spin: int, spacing: float, tape: Array) -> float:
    """v at the last layer, N − 1 steps on. `tape` keeps each p, for the adjoint."""
    v, p = first_layer(spin)
    for layer in range(b_prime.size - 1):
        tape[layer] = p
        v, p = step_forward(v, p, 1.0 + spacing * b_prime[layer], mu)
    return v


@inlined
def propagate_backward(
    v_bar: float, b_prime: Array, mu: float, spacing: float, tape: Array, gradient: Array
) -> None:
    """Add v̄ ∂v/∂B′ to `gradient`, by stepping the adjoint from the last layer to the first."""
    p_bar = 0.0
    for layer in range(b_prime.size - 2, -1, -1):
        gain = 1.0 + spacing * b_prime[layer]
        v_bar, p_bar, gain_bar = step_backward(v_bar, p_bar, tape[layer], gain, mu)
        gradient[layer] += spacing * gain_bar


@portable
def envelope_forward(b_prime: Array, spin: int, spacing: float) -> float:
    """Δz^(2S) e^(−B/2), the factor from the last v to the output F, eq. (15).

    B = (2S−1) ln Δz + Δz Σ B′, summed over all weights but the first.
    """
    total = 0.0
    for layer in range(1, b_prime.size):
        total += b_prime[layer]
    return math.exp((spin + 0.5) * math.log(spacing) - 0.5 * spacing * total)


@scalar
def envelope_backward(output_bar: float, output: float, spacing: float) -> float:
    """−Δz F F̄ / 2, for each weight but the first."""
    return -0.5 * spacing * output * output_bar


@kernel
def network_output(b_prime: Array, mu: Array, spin: int, spacing: float) -> Array:
    """F = v e^(−B/2) at the last layer, for each μ. Its zeros are the network's levels."""
    envelope = envelope_forward(b_prime, spin, spacing)
    outputs, tape = np.empty(mu.size), np.empty(b_prime.size)
    for i in range(mu.size):
        outputs[i] = envelope * propagate_forward(b_prime, mu[i], spin, spacing, tape)
    return outputs
