"""The classifier's last layer, a smeared box, and its L1 loss.

The box is t(F) = 1 + [tanh((F−ε)/w) − tanh((F+ε)/w)] / 2: near 0 for |F| < ε, and 1 far outside.
With u = e^(2(ε−|F|)/w) and c = e^(−4ε/w), both tanh come from one exponential a sample.
"""

import math

from adsdl.engine.elementwise import exp
from adsdl.engine.jit import scalar

_FLAT = 100.0  # past u = e^±100 the box is flat, and powers of u would leave the range of floats


@scalar
def depth_in_box(output: float, threshold: float, width: float) -> float:
    """u = e^(2(ε−|F|)/w), for F = `output`, ε = `threshold` and w = `width`."""
    exponent = (threshold - abs(output)) * (2.0 / width)
    u = exp(_FLAT if exponent > _FLAT else exponent)
    return 0.0 if exponent < -_FLAT else u


@scalar
def box_forward(u: float, threshold: float, width: float) -> float:
    """t = 1 − (1−c) u / ((1+u)(1+cu))."""
    c = exp(-4.0 * threshold / width)
    return 1.0 - (1.0 - c) * u / ((1.0 + u) * (1.0 + c * u))


@scalar
def box_backward(box_bar: float, output: float, u: float, threshold: float, width: float) -> float:
    """F̄ = t̄ sign(F) (2/w) (1−c) u (1 − cu²) / ((1+u)(1+cu))²."""
    c = exp(-4.0 * threshold / width)
    rise = math.copysign((2.0 / width) * (1.0 - c), output) * box_bar * u * (1.0 - c * u * u)
    return rise / ((1.0 + u) * (1.0 + c * u)) ** 2


@scalar
def l1_forward(box: float, label: float) -> float:
    """|t − label|, eq. (24)."""
    return abs(box - label)


@scalar
def l1_backward(loss_bar: float, label: float) -> float:
    """t̄ = ±loss_bar. As 0 ≤ t ≤ 1, the label alone gives the sign: + for 0 and − for 1."""
    return loss_bar * (1.0 - 2.0 * label)
