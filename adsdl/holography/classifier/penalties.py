"""The four penalties on the weights, eq. (25).

`table[layer]` holds the AdS value of B′, (2S−1)/z, then the coefficients c₁ to c₄. A coefficient
is zero where its term would reach before the first layer.
"""

from adsdl.engine.arrays import Array
from adsdl.engine.jit import inlined, kernel, portable


@portable
def _differences(b_prime: Array, table: Array, layer: int) -> tuple[float, float, float]:
    """B′ less its AdS value, and its first and second backward differences."""
    previous = b_prime[layer - 1 if layer > 0 else 0]
    rise = b_prime[layer] - previous
    bend = rise - (previous - b_prime[layer - 2 if layer > 1 else 0])
    return b_prime[layer] - table[layer, 0], rise, bend


@portable
def penalty_forward(b_prime: Array, table: Array, margin: float, layer: int) -> float:
    """c₁ excess² + c₂ rise² + c₃ bend² + c₄ relu(δ − rise), with δ = `margin`."""
    excess, rise, bend = _differences(b_prime, table, layer)
    return (
        table[layer, 1] * excess**2
        + table[layer, 2] * rise**2
        + table[layer, 3] * bend**2
        + table[layer, 4] * (margin - rise if rise < margin else 0.0)
    )


@portable
def penalty_backward(
    b_prime: Array, table: Array, margin: float, layer: int
) -> tuple[float, float, float]:
    """That term's derivatives by this layer's weight, the one before, and the one before that."""
    excess, rise, bend = _differences(b_prime, table, layer)
    excess_bar = 2.0 * table[layer, 1] * excess
    rise_bar = 2.0 * table[layer, 2] * rise - table[layer, 4] * (1.0 if rise < margin else 0.0)
    bend_bar = 2.0 * table[layer, 3] * bend
    return excess_bar + rise_bar + bend_bar, -rise_bar - 2.0 * bend_bar, bend_bar


@kernel
def penalties_forward(b_prime: Array, table: Array, margin: float) -> float:
    """The sum over the layers."""
    total = 0.0
    for layer in range(b_prime.size):
        total += penalty_forward(b_prime, table, margin, layer)
    return total


@inlined
def penalties_backward(b_prime: Array, table: Array, margin: float, gradient: Array) -> None:
    """Add the sum's derivative to `gradient`. Each weight collects from three layers' terms."""
    owed, owed_next = 0.0, 0.0
    for layer in range(b_prime.size - 1, -1, -1):
        own, one_back, two_back = penalty_backward(b_prime, table, margin, layer)
        gradient[layer] += own + owed
        owed, owed_next = one_back + owed_next, two_back
