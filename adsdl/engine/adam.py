"""Adam (Kingma and Ba, arXiv:1412.6980), with weight decay and schedules."""

import math

from adsdl.engine.arrays import Array
from adsdl.engine.jit import kernel, scalar

BETA1 = 0.9
BETA2 = 0.999
EPSILON = 1e-8


@scalar
def geometric_schedule(first: float, last: float, step: int, steps: int) -> float:
    """The value at `step` (from 0) of `steps` that go from `first` to `last` in equal ratios."""
    if first == last or steps < 2:
        return first
    return first * math.exp(math.log(last / first) * step / (steps - 1))


@scalar
def adam_rates(learning_rate: float, step: int) -> tuple[float, float]:
    """The rate and ε for update number t = `step` (from 1), with both bias corrections folded in.

    η m̂ / (√v̂ + ε) = η′ m / (√v + ε′), where η′ = η √(1−β₂ᵗ) / (1−β₁ᵗ) and ε′ = ε √(1−β₂ᵗ).
    """
    root = math.sqrt(1.0 - math.exp(step * math.log(BETA2)))
    return learning_rate * root / (1.0 - math.exp(step * math.log(BETA1))), EPSILON * root


@scalar
def adam_moments(
    parameter: float, gradient: float, mean: float, square: float, weight_decay: float
) -> tuple[float, float]:
    """g ← g + λθ,  m ← β₁m + (1−β₁)g,  v ← β₂v + (1−β₂)g². Returns (m, v)."""
    gradient += weight_decay * parameter
    return (
        BETA1 * mean + (1.0 - BETA1) * gradient,
        BETA2 * square + (1.0 - BETA2) * gradient * gradient,
    )


@scalar
def adam_update(
    parameter: float,
    gradient: float,
    mean: float,
    square: float,
    rate: float,
    epsilon: float,
    weight_decay: float,
) -> tuple[float, float, float]:
    """One parameter's new (θ, m, v). `rate` and `epsilon` come from `adam_rates`.

    After `adam_moments`,  θ ← θ − η′ m / (√v + ε′).
    """
    mean, square = adam_moments(parameter, gradient, mean, square, weight_decay)
    return parameter - rate * mean / (math.sqrt(square) + epsilon), mean, square


@kernel
def adam_step(
    parameters: Array,
    gradient: Array,
    mean: Array,
    square: Array,
    step: int,
    learning_rate: float,
    weight_decay: float,
) -> None:
    """Update number `step` (from 1) of a flat vector, in place. The moments start at zero."""
    rate, epsilon = adam_rates(learning_rate, step)
    for i in range(parameters.size):
        parameters[i], mean[i], square[i] = adam_update(
            parameters[i], gradient[i], mean[i], square[i], rate, epsilon, weight_decay
        )
