"""Physical units: weight × s((ω − centre) / width) × ripple × onset, normalised by their area.

A unit is integrated by Gauss quadrature on pieces that follow both a set of panels and the unit's
own shape. No grid enters, so it can be as narrow as it likes.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from adsdl.engine.arrays import Array
from adsdl.engine.elementwise import exp, log
from adsdl.engine.jit import ordered, portable
from adsdl.spectral.models.auto.shapes import (
    MAX_KNOTS,
    RESONANCE,
    THRESHOLD,
    log_shape,
    shape_knots,
)
from adsdl.spectral.problem.table import GAUSS_POINTS, GAUSS_WEIGHTS, ORDER

Indices: TypeAlias = NDArray[np.int64]

# The quantities that define a unit. The onset damps it by tanh(ω / e^LOG_ONSET)^ONSET_POWER, and
# the ripples are coefficients of Chebyshev polynomials added to ln s.
LOG_WEIGHT, LOG_WIDTH, A, B, CENTRE, LOG_ONSET, ONSET_POWER, RIPPLE = range(8)
RIPPLES = 5
QUANTITIES = RIPPLE + RIPPLES
NO_ONSET = -700.0

# A tape has a column for each node. Row q holds ∂ ln density / ∂ quantity q; these rows follow.
OMEGA, MASS, POSITION, _U = range(QUANTITIES, QUANTITIES + 4)
TAPE_ROWS = QUANTITIES + 4

_ONSET_KNOTS = np.array([0.1, 1.0, 3.0, 9.0])


class Unit(NamedTuple):
    shape: int
    side: float  # −1 for a mirrored shape
    is_rippled: bool
    quantities: Array
    continuum: Array  # multiplies a shape with no end; evenly spaced from `low` to `high`
    low: float
    high: float


@ordered
def lay_nodes(unit: Unit, edges: Array, tape: Array, panels: Indices) -> int:
    """Put Gauss points and weights on the tape, note each piece's panel, and count the points."""
    knots = np.empty(MAX_KNOTS)
    count = shape_knots(unit.shape, unit.quantities[A], knots)
    width, onset = (
        unit.side * math.exp(unit.quantities[LOG_WIDTH]),
        math.exp(unit.quantities[LOG_ONSET]),
    )
    first, last = math.inf, -math.inf
    for i in range(count):
        knots[i] = unit.quantities[CENTRE] + width * knots[i]
        first, last = min(first, knots[i]), max(last, knots[i])
    for i in range(_ONSET_KNOTS.size if onset > 1e-9 * abs(width) else 0):
        knots[count] = onset * _ONSET_KNOTS[i]
        count += 1

    left, last = max(first, edges[0]), min(last, edges[-1])
    pieces, panel = 0, 0
    while left < last:
        while edges[panel + 1] <= left:
            panel += 1
        right = min(edges[panel + 1], last)
        for i in range(count):
            right = knots[i] if left < knots[i] < right else right
        half, middle = (right - left) / 2, (edges[panel] + edges[panel + 1]) / 2
        inverse = 2 / (edges[panel + 1] - edges[panel])
        for k in range(ORDER):
            omega = left + half * (1 + GAUSS_POINTS[k])
            tape[OMEGA, pieces * ORDER + k] = omega
            tape[MASS, pieces * ORDER + k] = half * GAUSS_WEIGHTS[k]
            tape[POSITION, pieces * ORDER + k] = (omega - middle) * inverse
        panels[pieces] = panel
        pieces, left = pieces + 1, right
    return pieces * ORDER


@ordered
def unit_forward(unit: Unit, tape: Array, nodes: int) -> bool:
    """Turn the tape's quadrature weights into masses: mass_j = weight × w_j density_j / area.

    Each factor of the density leaves its logarithmic derivatives on the tape as it goes. Returns
    False if the unit has no area at these nodes.
    """
    quantities, mass, log_density = unit.quantities, tape[MASS], tape[LOG_WEIGHT]
    centre, width = quantities[CENTRE], unit.side * math.exp(quantities[LOG_WIDTH])
    u, omega = tape[_U][:nodes], tape[OMEGA]
    for j in range(nodes):
        u[j] = (omega[j] - centre) / width
    # The shape writes ln s and its derivatives by u, a and b to the first four rows.
    by_u, by_a = tape[LOG_WIDTH], tape[A]
    a = centre / width if unit.shape == RESONANCE else quantities[A]
    log_shape(unit.shape, u, a, quantities[B], tape)
    _add_ripples(unit, tape, nodes)
    _add_onset(unit, tape, nodes)
    tied = 1.0 if unit.shape == RESONANCE else 0.0
    for j in range(nodes):
        tape[CENTRE, j] = (tied * by_a[j] - by_u[j]) / width
    for j in range(nodes):
        by_u[j] = -tied * a * by_a[j] - u[j] * by_u[j]

    cells = unit.continuum.size - 1 if unit.shape >= THRESHOLD else 0
    for j in range(nodes if cells else 0):
        place = (omega[j] - unit.low) / (unit.high - unit.low) * cells
        cell = min(int(place), cells - 1)
        mass[j] *= unit.continuum[cell] + (place - cell) * (
            unit.continuum[cell + 1] - unit.continuum[cell]
        )
    for j in range(nodes):  # Cut off before numbers turn subnormal, which is slow.
        log_density[j] = exp(log_density[j]) if log_density[j] > -200 else 0.0
    density = log_density
    area = np.dot(mass[:nodes], density[:nodes]) if nodes else 0.0
    scale = math.exp(quantities[LOG_WEIGHT]) / area
    for j in range(nodes):
        mass[j] *= scale * density[j]
    return 0 < area < math.inf


@portable
def unit_backward(unit: Unit, tape: Array, nodes: int, quantity: int, out: Array) -> None:
    """∂mass_j/∂q = mass_j (g_j − ⟨g⟩), with g = ∂ ln density / ∂q.

    The mean ⟨g⟩ over the unit's mass is the derivative of its area. For ln weight, it is mass_j.
    """
    mass, slope = tape[MASS], tape[quantity]
    if quantity == LOG_WEIGHT:
        for j in range(nodes):
            out[j] = mass[j]
        return
    mean = np.dot(mass[:nodes], slope[:nodes]) / math.exp(unit.quantities[LOG_WEIGHT])
    for j in range(nodes):
        out[j] = mass[j] * (slope[j] - mean)


@portable
def _add_ripples(unit: Unit, tape: Array, nodes: int) -> None:
    """ln density += Σ c_k T_k(x), k = 1, 2, ...; x = v / √(1 + v²) squeezes u into (−1, 1)."""
    if not unit.is_rippled:
        return
    c = unit.quantities[RIPPLE:]
    middle, reach = (1.5, 4.0) if unit.shape >= THRESHOLD else (0.0, 1.7)
    c1, c2, c3, c4, c5 = c[0], c[1], c[2], c[3], c[4]
    u, log_density, by_u = tape[_U], tape[LOG_WEIGHT], tape[LOG_WIDTH]
    first, second = tape[RIPPLE], tape[RIPPLE + 1]
    for j in range(nodes):
        v = (u[j] - middle) / reach
        squeeze = 1 / math.sqrt(1 + v * v)
        x = v * squeeze
        s = x * x
        first[j] = x
        slope = (
            c1
            + c2 * 4 * x
            + c3 * (12 * s - 3)
            + c4 * x * (32 * s - 16)
            + c5 * (s * (80 * s - 60) + 5)
        )
        by_u[j] += slope * squeeze * squeeze * squeeze / reach
    for j in range(nodes):
        second[j] = 2 * first[j] * first[j] - 1
    for k in range(RIPPLE + 2, QUANTITIES):
        for j in range(nodes):
            tape[k, j] = 2 * first[j] * tape[k - 1, j] - tape[k - 2, j]
    for k in range(RIPPLES):
        for j in range(nodes):
            log_density[j] += c[k] * tape[RIPPLE + k, j]


@portable
def _add_onset(unit: Unit, tape: Array, nodes: int) -> None:
    """ln density += p ln tanh(ω / onset)."""
    if unit.quantities[LOG_ONSET] <= NO_ONSET:
        return
    rate, power = 2 * math.exp(-unit.quantities[LOG_ONSET]), unit.quantities[ONSET_POWER]
    omega, log_density, by_onset, by_power = (
        tape[OMEGA],
        tape[LOG_WEIGHT],
        tape[LOG_ONSET],
        tape[ONSET_POWER],
    )
    for j in range(nodes):
        y = rate * omega[j] + 1e-200 if rate * omega[j] < 80 else 80.0
        fall = exp(-y)
        rise = 1 - fall if y > 1e-4 else y * (1 - y / 2 * (1 - y / 3))
        by_power[j] = log(rise / (1 + fall))
        by_onset[j] = -2 * power * y * fall / (rise * (1 + fall))
    for j in range(nodes):
        log_density[j] += power * by_power[j]
