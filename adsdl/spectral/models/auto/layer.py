"""A one-layer network of physical units, fitted to the kernel table."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from adsdl.engine.arrays import Array
from adsdl.engine.gauss_newton import (
    linear_residuals,
    linearise_dense,
    minimise,
    move_dense,
    squared_norm,
)
from adsdl.engine.jit import compiled_copy, ordered, portable
from adsdl.spectral.models.auto.shapes import MAX_KNOTS
from adsdl.spectral.models.auto.units import (
    CENTRE,
    LOG_ONSET,
    LOG_WIDTH,
    MASS,
    NO_ONSET,
    OMEGA,
    POSITION,
    QUANTITIES,
    TAPE_ROWS,
    Indices,
    Unit,
    lay_nodes,
    unit_backward,
    unit_forward,
)
from adsdl.spectral.problem.table import ORDER


class Layer(NamedTuple):
    """Units whose quantities are `means + mixing θ`, for θ with a unit Gaussian prior."""

    shapes: Indices
    sides: Array
    rippled: NDArray[np.bool_]
    means: Array  # (units, QUANTITIES)
    mixing: Array  # (units, QUANTITIES, parameters)
    continuum: Array
    low: float
    high: float


@ordered
def _unit_at(layer: Layer, index: int, parameters: Array, offset: Array) -> tuple[Unit, float]:
    """A unit, and the slope of the bend that lets its onset reach zero within the prior."""
    quantities = np.empty(QUANTITIES)
    for q in range(QUANTITIES):
        total = layer.means[index, q]
        for k in range(parameters.size):
            total += layer.mixing[index, q, k] * (parameters[k] + offset[k])
        quantities[q] = total
    bend = math.exp(layer.means[index, LOG_ONSET] - quantities[LOG_ONSET])
    if quantities[LOG_ONSET] > NO_ONSET:
        quantities[LOG_ONSET] += 1 - min(bend, 30.0)
    unit = Unit(
        layer.shapes[index],
        layer.sides[index],
        layer.rippled[index],
        quantities,
        layer.continuum,
        layer.low,
        layer.high,
    )
    return unit, 1 + bend if bend < 30 else 1.0


class LayerProblem(NamedTuple):
    """χ² + |θ|² for a layer at the parameters θ + `offset`, which moves the centre of the prior."""

    layer: Layer
    series: Array
    edges: Array
    odd: bool
    target: Array
    offset: Array
    moments: Array  # series @ moments is ∫ k ρ dω
    jacobian: Array
    tapes: Array  # (units, TAPE_ROWS + ORDER, nodes); the last rows hold T_k at each node
    panels: Indices  # (units, pieces), and last the number of nodes in use

    @classmethod
    def of(cls, layer: Layer, series: Array, edges: Array, odd: bool, target: Array) -> Self:
        """A problem with its own work space, for one thread."""
        (units, _, size), pieces = layer.mixing.shape, len(edges) + MAX_KNOTS
        tapes = np.empty((units, TAPE_ROWS + ORDER, pieces * ORDER))
        space = (np.empty((len(target), size)), tapes, np.empty((units, pieces + 1), np.int64))
        return cls(
            layer, series, edges, odd, target, np.zeros(size), np.empty(series.shape[1]), *space
        )

    def evaluate(self, parameters: Array, residuals: Array) -> float:
        """Forward: r = Σ_units Σ_j mass_j k(ω_j) − target, through the moments Σ_j mass_j T_k."""
        moments = self.moments
        for j in range(moments.size):
            moments[j] = 0.0
        for index in range(len(self.tapes)):
            unit, _ = _unit_at(self.layer, index, parameters, self.offset)
            tape, panels = self.tapes[index], self.panels[index]
            nodes = panels[-1] = lay_nodes(unit, self.edges, tape, panels)
            if not unit_forward(unit, tape, nodes):  # It has left the support.
                return math.inf
            _fill_polynomials(tape, nodes, self.odd)
            _add_moments(tape[MASS], tape, panels, moments)
        linear_residuals(self.series, moments, self.target, residuals)
        return squared_norm(parameters)

    def linearise(self, parameters: Array, gram: Array, drift: Array) -> None:
        """Backward: ∂r/∂θ = Σ_units Σ_q mixing_qθ Σ_j (∂mass_j/∂q) k(ω_j)."""
        moments = np.zeros((parameters.size, self.series.shape[1]))
        derivative = np.empty(self.tapes.shape[2])
        for index in range(len(self.tapes)):
            unit, onset_slope = _unit_at(self.layer, index, parameters, self.offset)
            tape, panels = self.tapes[index], self.panels[index]
            for q in range(QUANTITIES):
                own = np.zeros(0)
                for k in range(parameters.size):
                    rate = self.layer.mixing[index, q, k] * (onset_slope if q == LOG_ONSET else 1.0)
                    if rate != 0 and own.size == 0:  # Most quantities are fixed, and cost nothing.
                        own = np.zeros(moments.shape[1])
                        unit_backward(unit, tape, panels[-1], q, derivative)
                        _add_moments(derivative, tape, panels, own)
                    for j in range(own.size if rate != 0 else 0):
                        moments[k, j] += rate * own[j]
        np.dot(self.series, moments.T, self.jacobian)
        linearise_dense(self.jacobian, parameters, gram, drift)

    def move(self, parameters: Array, shrink: float, dual: Array, moved: Array) -> None:
        move_dense(self.jacobian, parameters, shrink, dual, moved)


@portable
def _fill_polynomials(tape: Array, nodes: int, odd: bool) -> None:
    """T_k at each node's position in its panel; over ω where the table holds ω k(ω)."""
    position, omega, terms = tape[POSITION], tape[OMEGA], tape[TAPE_ROWS:]
    for j in range(nodes):
        terms[0, j] = 1 / omega[j] if odd else 1.0
    for j in range(nodes):
        terms[1, j] = terms[0, j] * position[j]
    for k in range(2, ORDER):
        for j in range(nodes):
            terms[k, j] = 2 * position[j] * terms[k - 1, j] - terms[k - 2, j]


@portable
def _add_moments(values: Array, tape: Array, panels: Indices, moments: Array) -> None:
    """moments[panel, k] += Σ_j values_j T_k(position_j), over the nodes in each panel."""
    terms = tape[TAPE_ROWS:]
    for piece in range(panels[-1] // ORDER):
        # Unsigned indices spare the test for a negative one, so these short loops unroll.
        first, column = np.uint64(piece * ORDER), np.uint64(panels[piece] * ORDER)
        for k in range(ORDER):
            total = 0.0
            for j in range(ORDER):
                total += values[first + np.uint64(j)] * terms[k, first + np.uint64(j)]
            moments[column + np.uint64(k)] += total


fit_layer = compiled_copy(minimise, "fit_layer")


@ordered
def sample_layer(
    layer: Layer, parameters: Array, offset: Array, omega: Array, weights: Array, rho: Array
) -> None:
    """Add ρ on a grid to `rho`, so that Σ weights × ρ keeps each unit's weight.

    A unit narrower than the grid is shared between the nearest points, which also keeps its centre.
    """
    for index in range(layer.shapes.size):
        unit, _ = _unit_at(layer, index, parameters, offset)
        cell = 0
        while cell < omega.size - 2 and omega[cell + 1] < unit.quantities[CENTRE]:
            cell += 1
        if math.exp(unit.quantities[LOG_WIDTH]) > omega[cell + 1] - omega[cell]:
            tape = np.empty((TAPE_ROWS, omega.size))
            for j in range(omega.size):
                tape[OMEGA, j], tape[MASS, j] = omega[j], weights[j]
            if unit_forward(unit, tape, omega.size):
                for j in range(omega.size):
                    rho[j] += tape[MASS, j] / weights[j]
                continue
        tape = np.empty((TAPE_ROWS, (omega.size + MAX_KNOTS) * ORDER))
        cells = np.empty(omega.size + MAX_KNOTS, np.int64)
        nodes = lay_nodes(unit, omega, tape, cells)
        unit_forward(unit, tape, nodes)
        for j in range(nodes):
            cell = cells[j // ORDER]
            rho[cell] += tape[MASS, j] * (1 - tape[POSITION, j]) / (2 * weights[cell])
            rho[cell + 1] += tape[MASS, j] * (1 + tape[POSITION, j]) / (2 * weights[cell + 1])
