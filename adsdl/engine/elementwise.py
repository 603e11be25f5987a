"""Elementwise maths that vectorises.

A call to the C library's `exp` or `log` keeps a loop scalar. These are branch-free polynomials, so
a kernel that calls them still fills its SIMD lanes. NaN passes through each of them.
"""

import math

import numpy as np

from adsdl.engine.jit import scalar

_LOG2_E = 1.4426950408889634
_LN2_HIGH = 0.6931471803691238  # its low bits are zero, so k × this is exact
_LN2_LOW = 1.9082149292705877e-10
_EXPONENT_SHIFT = 2.0**52 + 1023.0  # k + this has the biased exponent of 2^k in its low bits
_TWO_TO_52_BITS = 0x4330000000000000
_ONE_BITS = 0x3FF0000000000000
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
_MANTISSA_MASK = 0x000FFFFFFFFFFFFF


@scalar
def exp(x: float) -> float:
    """e^x = 2^k e^r with |r| ≤ ln(2)/2, and e^r from its series. Zero below x = −708."""
    shifted = x * _LOG2_E + _EXPONENT_SHIFT  # rounds to an integer; CUDA has no np.floor
    k = shifted - _EXPONENT_SHIFT
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    # Even and odd terms apart: two short chains of multiply-adds overlap in the processor.
    s = r * r
    even = 1 / 720 + s * (1 / 40320 + s * (1 / 3628800 + s * (1 / 479001600)))
    odd = 1 / 5040 + s * (1 / 362880 + s * (1 / 39916800 + s * (1 / 6227020800)))
    series = 1.0 + (r + s * (0.5 + s * (1 / 24 + s * even) + r * (1 / 6 + s * (1 / 120 + s * odd))))
    power = np.int64(np.float64(shifted).view(np.int64) << 52).view(np.float64)
    value: float = series * power
    value = 0.0 if x < -708.0 else value
    return math.inf if x > 709.0 else value


@scalar
def log(x: float) -> float:
    """ln x = k ln 2 + 2 artanh((m−1)/(m+1)) for a normal x = 2^k m > 0, with m near 1."""
    bits = np.float64(x).view(np.int64) + (_ONE_BITS - _SQRT_HALF_BITS)
    k = np.int64((bits >> 52) & 0x7FF | _TWO_TO_52_BITS).view(np.float64) - _EXPONENT_SHIFT
    m = np.int64((bits & _MANTISSA_MASK) + _SQRT_HALF_BITS).view(np.float64)
    r = (m - 1.0) / (m + 1.0)
    s = r * r
    tail = 2 / 11 + s * (2 / 13 + s * (2 / 15 + s * (2 / 17 + s * (2 / 19))))
    series = r * (2.0 + s * (2 / 3 + s * (2 / 5 + s * (2 / 7 + s * (2 / 9 + s * tail)))))
    return k * _LN2_HIGH + (series + k * _LN2_LOW) if x < math.inf else x


@scalar
def log1p(x: float) -> float:
    """ln(1 + x), with the rounding of 1 + x put back."""
    rounded = 1.0 + x
    return log(rounded) + (x - (rounded - 1.0)) / rounded


@scalar
def sigmoid(x: float) -> float:
    """1 / (1 + e^(−x)). Its derivative is sigmoid(x) (1 − sigmoid(x))."""
    return 1.0 / (1.0 + exp(-x))


@scalar
def tanh(x: float) -> float:
    """2 sigmoid(2x) − 1, to an absolute error of 4e-16. Its derivative is 1 − tanh²(x)."""
    return 2.0 * sigmoid(2.0 * x) - 1.0


@scalar
def softplus(x: float) -> float:
    """ln(1 + e^x), finite for any x. Its derivative is sigmoid(x)."""
    return (x if x > 0.0 else 0.0) + log1p(exp(-abs(x)))
