"""The line shapes s(u; a, b) of physical units, as functions of u = (ω − centre) / width.

Each fills the four rows of `out` with ln s and its derivatives by u, a and b. They need no
normalisation, and have about unit standard deviation. Derivatives left out are zero.
"""

import math

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.elementwise import exp, log, log1p, sigmoid, softplus
from adsdl.engine.jit import portable, scalar, unfused

GAUSSIAN, LOGNORMAL, STUDENT, VOIGT, RESONANCE, CUSP = range(6)
BAND, VAN_HOVE, PLATEAU, GAMMA, THRESHOLD, STEP = range(6, 12)  # the last two have no end
MAX_KNOTS = 32

_BLUR = 0.008  # of a sharp edge, in widths: it keeps the derivative by the centre finite
_LEAST_POWER = -0.7  # an edge goes as a power above this, so that its weight stays finite

_GAUSSIAN_KNOTS = np.array([-6.5, -4, -2, 0, 2, 4, 6.5])
_TAIL_KNOTS = np.array([0.6, 1.4, 2.6, 4.5, 8, 18, 45, 130, 400, 1.5e3, 1e4, 1e7])
_CUSP_KNOTS = np.array([0.15, 0.5, 1, 1.5, 2, 2.7, 4, 7, 13, 24])
_SINGULAR_KNOTS = np.array([-0.5, -0.15, -0.04, 0.04, 0.15, 0.5])
_EDGE_KNOTS = np.array([-18, -7, -2.5, 0, 2.5, 7, 18, 60])  # in units of the edge's blur


@portable
def _gaussian(u: Array, out: Array) -> None:
    """s = e^(−u²/2)."""
    for j in range(u.size):
        out[0, j] = -0.5 * u[j] * u[j]
        out[1, j] = -u[j]


@portable
def _lognormal(u: Array, a: float, out: Array) -> None:
    """s = e^(−v²/2), with v = ln(1 + a u) / a."""
    a = a if abs(a) > 1e-5 else 1e-5
    for j in range(u.size):
        stretch = a * u[j] if a * u[j] > -1 + 1e-15 else -1 + 1e-15
        v = log1p(stretch) / a
        out[0, j] = -0.5 * v * v
        out[1, j] = -v / (1 + stretch)
        out[2, j] = -v * (u[j] / (1 + stretch) - v) / a


@scalar
def _skewed(u: float, a: float) -> tuple[float, float, float]:
    """v = u − k (√(1 + u²) − 1) with k = a / √(1 + a²), and its derivatives by u and a."""
    root, norm = math.sqrt(1 + u * u), 1 / math.sqrt(1 + a * a)
    return u - a * norm * (root - 1), 1 - a * norm * u / root, norm * norm * norm * (1 - root)


@portable
def _student(u: Array, a: float, b: float, out: Array) -> None:
    """s = (1 + q v²)^(−(1+q)/2q), with v skewed by a. q = e^b is 0 for Gauss and 1 for Lorentz."""
    q = math.exp(b)
    for j in range(u.size):
        v, v_by_u, v_by_a = _skewed(u[j], a)
        logarithm = log1p(q * v * v)
        by_v = -(1 + q) * v / (1 + q * v * v)
        out[0, j] = -(1 + q) / (2 * q) * logarithm
        out[1, j] = by_v * v_by_u
        out[2, j] = by_v * v_by_a
        out[3, j] = logarithm / (2 * q) + 0.5 * by_v * v


def _faddeeva_series(terms: int, scale: float) -> Array:
    """Weideman's coefficients (SIAM J. Numer. Anal. 31, 1497), the highest power first."""
    angles = (np.arange(4 * terms) + 0.5) * np.pi / (4 * terms)
    t = scale * np.tan(angles / 2)
    waves = np.cos(np.outer(np.arange(terms, 0, -1), angles))
    return waves @ (np.exp(-t * t) * (scale**2 + t * t)) / len(angles)


_FADDEEVA_SCALE = 4.1
_FADDEEVA_SERIES = _faddeeva_series(24, _FADDEEVA_SCALE)


@unfused
def _voigt(u: Array, a: float, out: Array) -> None:
    """A Gaussian convolved with a Lorentzian of half-width e^a: s = Re w(z), z = (u + i e^a) / √2.

    w = 2 p(Z) r² + r/√π, with r = 1 / (L − iz), Z = 2Lr − 1 and the polynomial p above.
    """
    damping = math.exp(a) / math.sqrt(2)
    # A count known only at run time keeps Horner's loop rolled, which saves seconds of compiling.
    terms = min(_FADDEEVA_SERIES.size, out.size)
    for j in range(u.size):
        real, imaginary = _FADDEEVA_SCALE + damping, u[j] / math.sqrt(2)
        r = complex(real, imaginary) * (1 / (real * real + imaginary * imaginary))
        z, p, slope = 2 * _FADDEEVA_SCALE * r - 1, 0j, 0j
        for k in range(terms):
            p, slope = p * z + _FADDEEVA_SERIES[k], slope * z + p
        value = (r * (2 * p * r + 1 / math.sqrt(math.pi))).real
        by_r = 4 * r * (p + _FADDEEVA_SCALE * slope * r) + 1 / math.sqrt(math.pi)
        by_z = 1j * r * r * by_r
        out[0, j] = log(value) if value > 0 else -700.0
        out[1, j] = by_z.real / (math.sqrt(2) * value)
        out[2, j] = -damping * by_z.imag / value


@portable
def _resonance(u: Array, a: float, out: Array) -> None:
    """Breit-Wigner: s = (u + a) / ((1 + u²) (1 + (u + 2a)²)), where a = centre / width."""
    for j in range(u.size):
        omega = u[j] + a if u[j] + a > 1e-30 else 1e-30
        mirror = u[j] + 2 * a
        out[0, j] = log(omega / ((1 + u[j] * u[j]) * (1 + mirror * mirror)))
        out[1, j] = 1 / omega - 2 * u[j] / (1 + u[j] * u[j]) - 2 * mirror / (1 + mirror * mirror)
        out[2, j] = 1 / omega - 4 * mirror / (1 + mirror * mirror)


@portable
def _cusp(u: Array, a: float, b: float, out: Array) -> None:
    """s = exp(−((v² + 0.02) / 2)^p), with v skewed by a. p = e^b is ½ for a cusp, 1 for Gauss."""
    power = math.exp(b)
    for j in range(u.size):
        v, v_by_u, v_by_a = _skewed(u[j], a)
        logarithm = log(0.5 * v * v + 0.01)
        depth = exp(power * logarithm if power * logarithm < 7 else 7.0)
        by_v = -power * depth * v / (0.5 * v * v + 0.01)
        out[0, j] = -depth
        out[1, j] = by_v * v_by_u
        out[2, j] = by_v * v_by_a
        out[3, j] = -depth * power * logarithm


@portable
def _add_edge(u: Array, start: float, side: float, a: float, by_b: float, out: Array) -> None:
    """Multiply s by y^p for y = side × (u − start) > 0, blurred; p = e^a + the least power."""
    excess = math.exp(a)
    power = excess + _LEAST_POWER
    for j in range(u.size):
        y = side * (u[j] - start)
        square = y * y + 4 * _BLUR * _BLUR
        logarithm = 0.5 * log(square)
        out[0, j] += power * logarithm - softplus(-y / _BLUR)
        out[1, j] += side * (power * y / square + sigmoid(-y / _BLUR) / _BLUR)
        out[2, j] += excess * logarithm
        out[3, j] += by_b * excess * logarithm


@unfused
def _add_logarithmic_peak(u: Array, a: float, b: float, out: Array) -> None:
    """Multiply s by ln(1 + e^b + 64 / (u − a)²), slightly rounded; only this factor has a or b."""
    floor = math.exp(b)
    for j in range(u.size):
        square = (u[j] - a) ** 2 + 0.004
        inside = floor + 64 / square
        factor = log(1 + inside)
        by_a = 128 * (u[j] - a) / (square * square * (1 + inside) * factor)
        out[0, j] += log(factor)
        out[1, j] -= by_a
        out[2, j], out[3, j] = by_a, floor / ((1 + inside) * factor)


@portable
def _add_step(u: Array, start: float, side: float, a: float, out: Array) -> None:
    """Multiply s by a Fermi function of y = side × (u − start) / e^a."""
    steepness = side * math.exp(-a)
    for j in range(u.size):
        y = steepness * (u[j] - start)
        out[0, j] -= softplus(-y)
        out[1, j] += steepness * sigmoid(-y)
        out[2, j] -= y * sigmoid(-y)


@portable
def _add_decay(u: Array, out: Array) -> None:
    """Multiply s by e^(−1.2 u)."""
    for j in range(u.size):
        out[0, j] -= 1.2 * u[j]
        out[1, j] -= 1.2


@portable
def _add_power_law(u: Array, power: float, by_a: float, out: Array) -> None:
    """Multiply s by (softplus(u + 2) + 1)^power, where the power grows with b at unit rate."""
    for j in range(u.size):
        base = softplus(u[j] + 2) + 1
        logarithm = log(base)
        out[0, j] += power * logarithm
        out[1, j] += power * sigmoid(u[j] + 2) / base
        out[2, j] += by_a * logarithm
        out[3, j] += logarithm


@portable
def log_shape(shape: int, u: Array, a: float, b: float, out: Array) -> None:
    """ln s and its derivatives for any shape."""
    for row in range(4):
        for j in range(u.size):
            out[row, j] = 0.0
    if shape == GAUSSIAN:
        _gaussian(u, out)
    elif shape == LOGNORMAL:
        _lognormal(u, a, out)
    elif shape == STUDENT:
        _student(u, a, b, out)
    elif shape == VOIGT:
        _voigt(u, a, out)
    elif shape == RESONANCE:
        _resonance(u, a, out)
    elif shape == CUSP:
        _cusp(u, a, b, out)
    elif shape <= VAN_HOVE:
        # A band's a sets the power at both edges, and b their difference. Van Hove's are steps.
        mean, difference = (a, b) if shape == BAND else (math.log(-_LEAST_POWER), 0.0)
        _add_edge(u, -2.0, 1.0, mean + difference, 1.0, out)
        _add_edge(u, 2.0, -1.0, mean - difference, -1.0, out)
        if shape == VAN_HOVE:
            _add_logarithmic_peak(u, a, b, out)
    elif shape == PLATEAU:
        _add_step(u, -1.6, 1.0, a, out)
        _add_step(u, 1.6, -1.0, a, out)
    elif shape == GAMMA:
        _add_edge(u, -1.2, 1.0, a, 0.0, out)
        _add_decay(u, out)
    elif shape == THRESHOLD:  # a sets the power at the edge, and b the power far above it
        _add_edge(u, -1.2, 1.0, a, 0.0, out)
        _add_power_law(u, b - math.exp(a) - _LEAST_POWER, -math.exp(a), out)
    else:
        _add_step(u, -1.0, 1.0, a, out)
        _add_power_law(u, b, 0.0, out)


@portable
def _append(knots: Array, count: int, start: float, scale: float, pattern: Array) -> int:
    for j in range(pattern.size):
        knots[count + j] = start + scale * pattern[j]
    return count + pattern.size


@portable
def shape_knots(shape: int, a: float, knots: Array) -> int:
    """Values of u between which the shape is nearly a polynomial, and outside which it is zero.

    They come in any order. Returns how many there are.
    """
    knots[0] = 0.0
    count = knots[:1].size  # Numba would compile `_append` once more for a literal 1.
    if shape <= LOGNORMAL:
        count = _append(knots, count, 0.0, 1.0, _GAUSSIAN_KNOTS)
        if shape == LOGNORMAL and abs(a) > 1e-5:
            for j in range(count):
                knots[j] = math.expm1(a * knots[j]) / a
    elif shape == CUSP:
        count = _append(knots, _append(knots, count, 0.0, 1.0, _CUSP_KNOTS), 0.0, -1.0, _CUSP_KNOTS)
    elif shape < CUSP:
        count = _append(knots, _append(knots, count, 0.0, 1.0, _TAIL_KNOTS), 0.0, -1.0, _TAIL_KNOTS)
    elif shape <= PLATEAU:
        reach, blur = (2.0, _BLUR) if shape < PLATEAU else (1.6, math.exp(a))
        pattern = _EDGE_KNOTS if shape < PLATEAU else _EDGE_KNOTS[:-1]
        count = _append(knots, _append(knots, count, -reach, blur, pattern), reach, -blur, pattern)
        if shape == VAN_HOVE:
            count = _append(knots, count, max(-1.4, min(a, 1.4)), 1.0, _SINGULAR_KNOTS)
    else:
        start, blur = (-1.0, math.exp(a)) if shape == STEP else (-1.2, _BLUR)
        count = _append(knots, count, start, blur, _EDGE_KNOTS)
        count = _append(knots, count, 0.0, 1.0, _TAIL_KNOTS[1:6] if shape == GAMMA else _TAIL_KNOTS)
    return count
