"""A one-layer network of physical units: ρ(ω) = Σ weight × s((ω − centre) / width) / area.

Each unit is integrated against the kernel table by Gauss quadrature on pieces that follow both
the table's panels and the unit's own shape. No grid enters, so a unit can be as narrow as it likes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adsdl.engine.arrays import Array
from adsdl.engine.elementwise import exp
from adsdl.engine.gauss_newton import Minimum, linearise_dense, minimise, move_dense, squared_norm
from adsdl.engine.jit import kernel, portable
from adsdl.spectral.shapes import MAX_KNOTS, RESONANCE, THRESHOLD, log_shape, shape_knots
from adsdl.spectral.table import GAUSS_POINTS, GAUSS_WEIGHTS, ORDER

# A unit's quantities. Each is a mean plus a spread times a parameter with a unit Gaussian prior.
LOG_WEIGHT, CENTRE, LOG_WIDTH, A, B = range(5)
QUANTITIES = 5
ONSET, COMMON_WIDTH = 0, 1  # parameters that all units share; they come first
SHARED = 2

# Rows of a unit's tape, after the four of `log_shape`.
_BY_U, _BY_ONSET, _OMEGA, _U, _MASS, _POSITION = 1, 4, 5, 6, 7, 8
_TAPE_ROWS = 9
_ONSET_KNOTS = np.array([1.0, 3.0, 9.0])


class Layer(NamedTuple):
    """The units of one model and their priors."""

    shapes: NDArray[np.int64]
    sides: Array  # −1 for a mirrored shape
    means: Array  # (units, QUANTITIES)
    spreads: Array
    common_spread: float  # of ln width, in the part that the units share
    onset: float  # typical ω below which ρ is damped by tanh(ω/onset); 0 for no damping
    continuum: Array  # multiplies units with no end; evenly spaced over the support
    low: float
    high: float


class Unit(NamedTuple):
    """One unit at given parameters."""

    shape: int
    weight: float
    centre: float
    width: float  # negative for a mirrored shape
    a: float
    b: float
    onset: float


@kernel
def unit_at(layer: Layer, parameters: Array, index: int) -> Unit:
    """Turn parameters into quantities. The onset falls so fast that zero is a plausible value."""
    mean, spread = layer.means[index], layer.spreads[index]
    own = parameters[SHARED + QUANTITIES * index :]
    shape = layer.shapes[index]
    centre = mean[CENTRE] + spread[CENTRE] * own[CENTRE]
    width = layer.sides[index] * math.exp(
        mean[LOG_WIDTH] + spread[LOG_WIDTH] * own[LOG_WIDTH] + layer.common_spread * parameters[COMMON_WIDTH]
    )
    onset = layer.onset * math.exp(parameters[ONSET] + 1 - math.exp(-parameters[ONSET]))
    return Unit(
        shape,
        math.exp(mean[LOG_WEIGHT] + spread[LOG_WEIGHT] * own[LOG_WEIGHT]),
        centre,
        width,
        centre / width if shape == RESONANCE else mean[A] + spread[A] * own[A],
        mean[B] + spread[B] * own[B],
        0.0 if shape == RESONANCE or onset < 1e-12 * layer.onset else onset,
    )


@portable
def _lay_nodes(unit: Unit, edges: Array, tape: Array, panels: NDArray[np.int64]) -> int:
    """Put Gauss points on the tape, and note each piece's panel. Returns the number of pieces."""
    knots = np.empty(MAX_KNOTS)
    count = shape_knots(unit.shape, unit.a, knots)
    first, last = math.inf, -math.inf
    for i in range(count):
        knots[i] = unit.centre + unit.width * knots[i]
        first, last = min(first, knots[i]), max(last, knots[i])
    for i in range(_ONSET_KNOTS.size):
        knots[count + i] = unit.onset * _ONSET_KNOTS[i]
    count += _ONSET_KNOTS.size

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
            tape[_OMEGA, pieces * ORDER + k] = omega
            tape[_MASS, pieces * ORDER + k] = half * GAUSS_WEIGHTS[k]
            tape[_POSITION, pieces * ORDER + k] = (omega - middle) * inverse
        panels[pieces] = panel
        pieces, left = pieces + 1, right
    return pieces


@kernel
def _multiply_by_density(layer: Layer, unit: Unit, tape: Array, nodes: int) -> float:
    """Multiply the tape's masses by s(u) tanh(ω/onset), and return their sum."""
    omega, u, mass = tape[_OMEGA][:nodes], tape[_U][:nodes], tape[_MASS][:nodes]
    for j in range(nodes):
        u[j] = (omega[j] - unit.centre) / unit.width
    log_shape(unit.shape, u, unit.a, unit.b, tape)
    if unit.shape >= THRESHOLD:
        cells = layer.continuum.size - 1
        for j in range(nodes if cells else 0):
            place = (omega[j] - layer.low) / (layer.high - layer.low) * cells
            cell = min(int(place), cells - 1)
            rise = layer.continuum[cell + 1] - layer.continuum[cell]
            mass[j] *= layer.continuum[cell] + (place - cell) * rise
    area = 0.0
    for j in range(nodes):
        y = 2 * omega[j] / unit.onset if 0 < unit.onset and omega[j] < 40 * unit.onset else 80.0
        fall = exp(-y)
        rise = 1 - fall if y > 1e-4 else y * (1 - y / 2 * (1 - y / 3))
        # Cut off before numbers turn subnormal, which is slow.
        mass[j] *= (exp(tape[0, j]) if tape[0, j] > -200 else 0.0) * rise / (1 + fall)
        tape[_BY_ONSET, j] = -2 * y * fall / (rise * (1 + fall))
        area += mass[j]
    return area


@kernel
def _project(values: Array, tape: Array, panels: NDArray[np.int64], pieces: int, moments: Array) -> None:
    """moments[q, panel, k] += Σ values[q, j] T_k(position_j), over the nodes j in each panel."""
    terms = np.empty((ORDER, pieces * ORDER))
    position = tape[_POSITION]
    for j in range(pieces * ORDER):
        terms[0, j], terms[1, j] = 1.0, position[j]
    for k in range(2, ORDER):
        for j in range(pieces * ORDER):
            terms[k, j] = 2 * position[j] * terms[k - 1, j] - terms[k - 2, j]
    for q in range(len(values)):
        for piece in range(pieces):
            first, column = np.uint64(piece * ORDER), np.uint64(panels[piece] * ORDER)
            for k in range(ORDER):
                total = 0.0
                for j in range(ORDER):
                    total += values[q, first + np.uint64(j)] * terms[k, first + np.uint64(j)]
                moments[q, column + np.uint64(k)] += total


class LayerProblem(NamedTuple):
    """χ² + |θ|² for a layer at the parameters θ + `offset`, which moves the centre of the prior."""

    layer: Layer
    edges: Array
    series: Array
    odd: bool
    target: Array
    offset: Array
    jacobian: Array
    tapes: Array  # (units, _TAPE_ROWS, nodes)
    panels: NDArray[np.int64]  # (units, pieces), and last the number of pieces in use

    def evaluate(self, parameters: Array, residuals: Array) -> float:
        """Forward: r = Σ_units Σ_j mass_j k(ω_j) − target, with each unit's masses summing to its weight."""
        shifted = _shifted(parameters, self.offset)
        moments = np.zeros((1, self.series.shape[1]))
        for index in range(len(self.tapes)):
            unit, tape, panels = unit_at(self.layer, shifted, index), self.tapes[index], self.panels[index]
            pieces = panels[-1] = _lay_nodes(unit, self.edges, tape, panels)
            area = _multiply_by_density(self.layer, unit, tape, pieces * ORDER)
            if not 0 < area < math.inf:  # The unit has left the support.
                return math.inf
            values = np.empty((1, pieces * ORDER))
            for j in range(pieces * ORDER):
                tape[_MASS, j] *= unit.weight / area
                values[0, j] = tape[_MASS, j] / (tape[_OMEGA, j] if self.odd else 1.0)
            _project(values, tape, panels, pieces, moments)
        for i in range(residuals.size):
            total = -self.target[i]
            for j in range(moments.size):
                total += self.series[i, j] * moments[0, j]
            residuals[i] = total
        return squared_norm(parameters)

    def linearise(self, parameters: Array, gram: Array, drift: Array) -> None:
        """Backward: ∂r/∂q = Σ_j mass_j (g_j − ⟨g⟩) k(ω_j), with g = ∂ ln s / ∂q for each quantity q.

        The mean ⟨g⟩ over the unit's mass is the derivative of its normalisation.
        """
        layer, shifted = self.layer, _shifted(parameters, self.offset)
        moments = np.zeros((parameters.size, self.series.shape[1]))
        own = np.empty((QUANTITIES + 1, moments.shape[1]))
        for index in range(len(self.tapes)):
            unit, tape, panels = unit_at(layer, shifted, index), self.tapes[index], self.panels[index]
            for q in range(len(own)):
                for j in range(own.shape[1]):
                    own[q, j] = 0.0
            _project(_mass_derivatives(unit, tape, panels[-1] * ORDER, self.odd), tape, panels, panels[-1], own)
            for q in range(QUANTITIES):
                for j in range(own.shape[1]):
                    moments[SHARED + QUANTITIES * index + q, j] = layer.spreads[index, q] * own[q, j]
            onset_rate = 1 + math.exp(-shifted[ONSET]) if unit.onset > 0 else 0.0
            for j in range(own.shape[1]):
                moments[ONSET, j] += onset_rate * own[QUANTITIES, j]
                moments[COMMON_WIDTH, j] += layer.common_spread * own[LOG_WIDTH, j]
        np.dot(self.series, moments.T, self.jacobian)
        linearise_dense(self.jacobian, parameters, gram, drift)

    def move(self, parameters: Array, shrink: float, dual: Array, moved: Array) -> None:
        move_dense(self.jacobian, parameters, shrink, dual, moved)


@portable
def _shifted(parameters: Array, offset: Array) -> Array:
    shifted = np.empty(parameters.size)
    for i in range(parameters.size):
        shifted[i] = parameters[i] + offset[i]
    return shifted


@portable
def _mass_derivatives(unit: Unit, tape: Array, nodes: int, odd: bool) -> Array:
    """Each node's mass, differentiated by each quantity and last by ln onset."""
    values = np.empty((QUANTITIES + 1, nodes))
    tied = 1.0 if unit.shape == RESONANCE else 0.0  # its a is centre / width
    for j in range(nodes):
        values[LOG_WEIGHT, j] = 1.0
        values[CENTRE, j] = (tied * tape[2, j] - tape[_BY_U, j]) / unit.width
        values[LOG_WIDTH, j] = -tied * unit.a * tape[2, j] - tape[_U, j] * tape[_BY_U, j]
    for j in range(nodes):
        values[A, j], values[B, j], values[QUANTITIES, j] = tape[2, j], tape[3, j], tape[_BY_ONSET, j]
    for q in range(len(values)):
        mean = 0.0
        for j in range(0 if q == LOG_WEIGHT else nodes):
            mean += tape[_MASS, j] * values[q, j]
        mean /= unit.weight
        for j in range(nodes):
            values[q, j] = (values[q, j] - mean) * tape[_MASS, j] / (tape[_OMEGA, j] if odd else 1.0)
    return values


def layer_problem(layer: Layer, edges: Array, series: Array, odd: bool, target: Array) -> LayerProblem:
    """A problem with its own work space, for one thread."""
    units, pieces = len(layer.shapes), len(edges) + MAX_KNOTS
    size = SHARED + QUANTITIES * units
    return LayerProblem(
        layer,
        edges,
        series,
        odd,
        target,
        np.zeros(size),
        np.empty((len(target), size)),
        np.empty((units, _TAPE_ROWS, pieces * ORDER)),
        np.empty((units, pieces + 1), np.int64),
    )


@kernel
def fit_layer(problem: LayerProblem, parameters: Array, residuals: Array, max_steps: int, tolerance: float) -> Minimum:
    """Fit `parameters` in place, and fill in their residuals."""
    minimum = minimise(problem, parameters, residuals.size, max_steps, tolerance, True)
    problem.evaluate(parameters, residuals)
    return minimum


@kernel
def sample_layer(layer: Layer, parameters: Array, omega: Array, weights: Array, rho: Array) -> None:
    """Add ρ on a grid to `rho`, so that Σ weights × ρ keeps each unit's weight.

    A unit narrower than the grid is shared between the nearest points, which also keeps its centre.
    """
    tape = np.empty((_TAPE_ROWS, (omega.size + MAX_KNOTS) * ORDER))
    panels = np.empty(omega.size + MAX_KNOTS, np.int64)
    for index in range(layer.shapes.size):
        unit = unit_at(layer, parameters, index)
        cell = 0
        while cell < omega.size - 2 and omega[cell + 1] < unit.centre:
            cell += 1
        if abs(unit.width) > omega[cell + 1] - omega[cell]:
            for j in range(omega.size):
                tape[_OMEGA, j], tape[_MASS, j] = omega[j], weights[j]
            area = _multiply_by_density(layer, unit, tape, omega.size)
            if area > 0:
                for j in range(omega.size):
                    rho[j] += tape[_MASS, j] * unit.weight / (area * weights[j])
                continue
        pieces = _lay_nodes(unit, omega, tape, panels)
        area = _multiply_by_density(layer, unit, tape, pieces * ORDER)
        for j in range(pieces * ORDER):
            cell, mass = panels[j // ORDER], tape[_MASS, j] * unit.weight / area
            rho[cell] += mass * (1 - tape[_POSITION, j]) / (2 * weights[cell])
            rho[cell + 1] += mass * (1 + tape[_POSITION, j]) / (2 * weights[cell + 1])
