"""The networks as problems for Gauss-Newton: χ² + |θ|², for weights W = centre + width × θ.

Row r of the Jacobian is the gradient of residual r, so it comes from the same Δ recursion as
Adam's gradient, started from Δ = (row r of the matrix) ⊙ σ′(output).
"""

from typing import NamedTuple, cast

import numpy as np

from adsdl.engine.activations import activation_backward, activation_forward
from adsdl.engine.arrays import Array
from adsdl.engine.dense import (
    Dense,
    delta_backward,
    dense_forward,
    layer_inputs,
    layer_matrix,
    layer_rows,
    linear_backward_weights,
    linear_forward,
)
from adsdl.engine.gauss_newton import (
    copy,
    linear_residuals,
    linearise_dense,
    move_dense,
    squared_norm,
)
from adsdl.engine.jit import kernel
from adsdl.spectral.models.networks.smooth_prior import SmoothPrior, smooth_backward, smooth_forward

_FIRST_LAYER = cast(int, np.int64(0))  # For a plain 0, Numba would compile the callee again.


class VectorProblem(NamedTuple):
    """List and NN: f = σ(S z + shift), for the network's outputs z and the smoothing filter S.

    On a single input point each layer's gradient a Δᵀ has rank one, so the Jacobian is never
    formed: J Jᵀ = Σ over layers of width² |a|² Δᵀ Δ, with a column of Δ for each row of J.
    """

    matrix: Array
    target: Array
    network: Dense
    output: int
    centre: Array
    widths: Array  # of the prior, for each layer
    weights: Array
    values: Array  # f
    prior: SmoothPrior
    shift: Array
    row_deltas: Array  # (rows, units): width × |a| × Δ
    directions: Array  # a/|a|, as last linearised

    def evaluate(self, parameters: Array, residuals: Array) -> float:
        cost = _scale_weights(self.network, self.centre, self.widths, parameters, self.weights)
        dense_forward(self.network, self.weights, _FIRST_LAYER)
        smooth_forward(self.prior, self.network.outputs, self.values)
        for j in range(self.values.size):
            self.values[j] += self.shift[j]
        activation_forward(self.output, self.values)
        linear_residuals(self.matrix, self.values, self.target, residuals)
        return cost

    def linearise(self, parameters: Array, gram: Array, drift: Array) -> None:
        network, layers = self.network, len(self.widths)
        scales, along = np.zeros(len(network.units)), np.zeros_like(network.units)
        for layer in range(layers):
            inputs = layer_inputs(network, layer).ravel()
            size = np.sqrt(squared_norm(inputs)) + 1e-150
            direction = layer_rows(network, self.directions, layer)
            for i in range(inputs.size):
                direction[i, 0] = inputs[i] / size
            for unit in range(network.unit_starts[layer + 1], network.unit_starts[layer + 2]):
                scales[unit] = self.widths[layer] * size
            # J θ = Σ over layers of (width |a| Δ) · (θᵀ a/|a|)
            projected = layer_rows(network, along, layer + 1)
            linear_forward(layer_matrix(network, parameters, layer), direction, projected)
        seed = np.empty(self.values.size)
        for row in range(drift.size):
            copy(self.matrix[row], seed)
            activation_backward(self.output, self.values, seed)
            smooth_backward(self.prior, seed, network.output_deltas)
            for layer in range(layers - 1, 0, -1):
                delta_backward(network, self.weights, layer)
            deltas = network.deltas.ravel()
            for unit in range(scales.size):
                self.row_deltas[row, unit] = scales[unit] * deltas[unit]
        linearise_dense(self.row_deltas, along.ravel(), gram, drift)

    def move(self, parameters: Array, shrink: float, dual: Array, moved: Array) -> None:
        network = self.network
        combined = np.empty(len(network.units))
        np.dot(dual, self.row_deltas, combined)
        for layer in range(len(self.widths)):
            direction = layer_rows(network, self.directions, layer)
            deltas = combined[network.unit_starts[layer + 1] :]
            old, new = layer_matrix(network, parameters, layer), layer_matrix(network, moved, layer)
            for i in range(len(new)):
                unit = shrink * direction[i, 0]
                for j in range(new.shape[1]):
                    new[i, j] = (1.0 - shrink) * old[i, j] + unit * deltas[j]


class PointProblem(NamedTuple):
    """NN-P2P: f = σ(z + shift), for the network's output z at each point.

    Points do not mix, so one Δ recursion serves all rows: each only weights the points anew.
    """

    matrix: Array
    target: Array
    network: Dense
    output: int
    centre: Array
    widths: Array
    weights: Array
    values: Array
    shift: Array
    jacobian: Array
    weighted: Array  # room for one layer's Δ

    def evaluate(self, parameters: Array, residuals: Array) -> float:
        cost = _scale_weights(self.network, self.centre, self.widths, parameters, self.weights)
        dense_forward(self.network, self.weights, _FIRST_LAYER)
        for j in range(self.values.size):
            self.values[j] = self.network.outputs[j] + self.shift[j]
        activation_forward(self.output, self.values)
        linear_residuals(self.matrix, self.values, self.target, residuals)
        return cost

    def linearise(self, parameters: Array, gram: Array, drift: Array) -> None:
        network = self.network
        for j in range(self.values.size):
            network.output_deltas[j] = 1.0
        activation_backward(self.output, self.values, network.output_deltas)
        for layer in range(len(self.widths) - 1, -1, -1):
            deltas = layer_rows(network, network.deltas, layer + 1)
            weighted, width = self.weighted[: len(deltas)], self.widths[layer]
            for row in range(drift.size):
                for i in range(len(deltas)):
                    for j in range(self.values.size):
                        weighted[i, j] = width * self.matrix[row, j] * deltas[i, j]
                gradient = layer_matrix(network, self.jacobian[row], layer)
                linear_backward_weights(layer_inputs(network, layer), weighted, gradient)
            if layer > 0:
                delta_backward(network, self.weights, layer)
        linearise_dense(self.jacobian, parameters, gram, drift)

    def move(self, parameters: Array, shrink: float, dual: Array, moved: Array) -> None:
        move_dense(self.jacobian, parameters, shrink, dual, moved)


@kernel
def _scale_weights(
    network: Dense, centre: Array, widths: Array, parameters: Array, weights: Array
) -> float:
    """W^[l] = centre^[l] + width^[l] θ^[l]. Returns |θ|²."""
    cost = 0.0
    for layer in range(len(widths)):
        start, end = network.weight_starts[layer], network.weight_starts[layer + 1]
        middle, theta, scaled = centre[start:end], parameters[start:end], weights[start:end]
        width = widths[layer]
        for i in range(scaled.size):
            scaled[i] = middle[i] + width * theta[i]
            cost += theta[i] * theta[i]
    return cost
