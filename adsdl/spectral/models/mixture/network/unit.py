"""One unit of a spectrum: straight lines between knots that move, integrated exactly.

A unit is the vector z = (ln values, ln gaps, centre, m, ln onset). Its anchor knot is the centre.
Where the values stand for ρ/ω, a peak's are multiplied by ((|ω| + m)² + onset²)^(−p/2). For p = 1
ρ then vanishes at ω = 0 and keeps its shape far from it; p = 2 makes a Lorentzian a Breit-Wigner.
"""

import math

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.elementwise import exp
from adsdl.engine.jit import ordered, portable, scalar
from adsdl.engine.quadrature import trapezoid_weights

CENTRE, MIRROR, ONSET = -3, -2, -1  # in z
TERMS = 11  # of a polynomial on one panel

_LEAST_GAP = 1e-9  # relative to |ω|; below it, differences of the table are mostly rounding


@portable
def place(z: Array, anchor: int, power: int, knots: Array, values: Array) -> None:
    """Fill in the knots ω_j and the values f_j."""
    count = knots.size
    for j in range(count):
        values[j] = exp(z[count - 1 + j])  # the gap below knot j, for now
    knots[anchor] = z[CENTRE]
    for j in range(anchor + 1, count):
        knots[j] = knots[j - 1] + values[j] + _LEAST_GAP * abs(knots[j - 1])
    for j in range(anchor, 0, -1):
        knots[j - 1] = knots[j] - values[j] - _LEAST_GAP * abs(knots[j])
    mirror, onset = z[MIRROR], exp(2 * z[ONSET])
    for j in range(count):
        square = (abs(knots[j]) + mirror) ** 2 + onset
        values[j] = exp(z[j]) / (1.0 if power == 0 else math.sqrt(square) if power == 1 else square)
    values[0] = values[count - 1] = 0.0


@ordered
def look_up(series: Array, edges: Array, knots: Array, value: Array, slope: Array) -> None:
    """The table's polynomials and their slopes at rising `knots`, by Horner's rule."""
    panel = 0
    for j in range(knots.size):
        while panel < len(series) - 1 and knots[j] > edges[panel + 1]:
            panel += 1
        rate = 2 / (edges[panel + 1] - edges[panel])
        x = (knots[j] - edges[panel]) * rate - 1
        for i in range(value.shape[1]):
            total, change = 0.0, 0.0
            for k in range(TERMS):
                total, change = total * x + series[panel, k, i], change * x + total
            value[j, i], slope[j, i] = total, change * rate


@scalar
def add_powers(omega: float, term: float, edges: Array, panel: int, moments: Array) -> int:
    """moments += term × xᵏ, for ω's place x in its panel, which is found from `panel` upward."""
    while panel < len(moments) - 1 and omega > edges[panel + 1]:
        panel += 1
    x = 2 * (omega - edges[panel]) / (edges[panel + 1] - edges[panel]) - 1
    for k in range(TERMS):
        moments[panel, TERMS - 1 - k] += term
        term *= x
    return panel


@portable
def unit_forward(knots: Array, values: Array, edges: Array, moments: Array) -> None:
    """∫ k f dω = Σ_j (s_j − s_j−1) K(ω_j), where K″ = k, and s_j is the slope of f above knot j.

    K is a polynomial on each panel, so this only adds up each power's factor, in `moments`.
    """
    panel, below = 0, 0.0
    for j in range(knots.size):
        high = min(j, knots.size - 2)
        above = (values[high + 1] - values[j]) / (knots[high + 1] - knots[high])
        panel, below = add_powers(knots[j], above - below, edges, panel, moments), above


@portable
def unit_backward(
    z: Array,
    anchor: int,
    power: int,
    knots: Array,
    values: Array,
    chords: Array,
    tangents: Array,
    by_z: Array,
) -> None:
    """Fill in ∂rows/∂z, from K_j in `chords` and K′_j in `tangents`. With D_j = ΔK_j / Δω_j,

        ∂/∂ln f_j = f_j (D_j − D_j−1),    ∂/∂ω_j = s_j (K′_j − D_j) + s_j−1 (D_j−1 − K′_j).

    A gap moves all knots beyond it, as seen from the anchor, and the centre moves them all.
    """
    count, size = knots.size, by_z.shape[1]
    mirror, onset = z[MIRROR], exp(2 * z[ONSET])
    for j in range(count - 1):
        rate = 1 / (knots[j + 1] - knots[j])
        for i in range(size):
            chords[j, i] = (chords[j + 1, i] - chords[j, i]) * rate
    for i in range(size):
        by_z[CENTRE, i] = by_z[MIRROR, i] = by_z[ONSET, i] = 0.0
    for j in range(count):
        low, high = max(j - 1, 0), min(j, count - 2)
        below = (values[j] - values[low]) / (knots[low + 1] - knots[low])
        above = (values[high + 1] - values[j]) / (knots[high + 1] - knots[high])
        fall = -power / ((abs(knots[j]) + mirror) ** 2 + onset)
        by_size = fall * (abs(knots[j]) + mirror)  # ∂ln f_j/∂|ω_j|
        by_knot = by_size if knots[j] > 0 else -by_size
        for i in range(size):
            left, right, tangent = chords[low, i], chords[high, i], tangents[j, i]
            by_z[j, i] = own = values[j] * (right - left)
            tangents[j, i] = above * (tangent - right) + below * (left - tangent) + by_knot * own
        for i in range(size):
            by_z[CENTRE, i] += tangents[j, i]
        for i in range(size if power else 0):
            by_z[MIRROR, i] += by_size * by_z[j, i]
            by_z[ONSET, i] += fall * onset * by_z[j, i]
    for step in range(count - 1):  # inward from the lower end, and then from the upper one
        gap = step if step < anchor else count - 2 - (step - anchor)
        outer, inner = (gap, gap + 1) if gap < anchor else (gap + 1, gap)
        length = knots[outer] - knots[inner]
        for i in range(size):
            by_z[count + gap, i] = length * tangents[outer, i]
            tangents[inner, i] += tangents[outer, i]


@ordered
def add_masses(knots: Array, values: Array, grid: Array, masses: Array) -> None:
    """masses_i += ∫ f hat_i dω, exactly. That keeps the weight and the centre of any peak."""
    cell = 0
    for j in range(knots.size - 1):
        slope = (values[j + 1] - values[j]) / (knots[j + 1] - knots[j])
        left, end = max(knots[j], grid[0]), min(knots[j + 1], grid[-1])
        while left < end:
            while grid[cell + 1] <= left:
                cell += 1
            right = min(grid[cell + 1], end)
            length, middle = right - left, (left + right) / 2
            mass = length * (values[j] + slope * (middle - knots[j]))
            moment = mass * (middle - grid[cell]) + slope * length * length * length / 12
            upper = moment / (grid[cell + 1] - grid[cell])
            masses[cell] += mass - upper
            masses[cell + 1] += upper
            left = right


def sharpened(masses: Array, grid: Array) -> Array:
    """Undo the blur h²f″/12 of sharing by hats, wherever the grid resolves f. Weight is kept."""
    step = np.diff(grid)
    values = masses / trapezoid_weights(grid)
    lesser = np.minimum(masses[:, 1:], masses[:, :-1])
    limit = np.minimum(np.minimum(lesser[:, :-2], lesser[:, 2:]), lesser[:, 1:-1] / 4)
    flow = np.clip(np.diff(values)[:, 1:-1] * (step[1:-1] / 12), -limit, limit)
    masses[:, 1:-2] -= flow
    masses[:, 2:-1] += flow
    return masses
