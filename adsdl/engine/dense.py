"""Dense layers, and the Δ recursion that differentiates them.

Layer l maps the units a^[l] to a^[l+1] = σ(W^[l]ᵀ a^[l]); the last layer has no σ. A bias is the
weight of one more input unit, which is always 1. Units have a column for each input point.
With Δ^[l] = ∂L/∂z^[l] for a^[l] = σ(z^[l]), backpropagation is

    Δ^[l] = (W^[l] Δ^[l+1]) ⊙ σ′(z^[l]),        ∂L/∂W^[l] = a^[l] Δ^[l+1]ᵀ.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adsdl.engine.activations import ACTIVATIONS, activation_backward, activation_forward, slope
from adsdl.engine.adam import adam_moments
from adsdl.engine.arrays import Array
from adsdl.engine.jit import inlined, kernel

_BLOCK = 900  # weights updated at a time, so that they stay in the fastest cache


class Dense(NamedTuple):
    """A network's shape and working memory. Its weights are one flat vector, kept elsewhere."""

    sizes: NDArray[np.int64]  # units in each layer, from input to output, without the constant one
    weight_starts: NDArray[np.int64]  # where each W^[l] starts, and where the last one ends
    unit_starts: NDArray[np.int64]  # the same for the rows of `units` and `deltas`
    activation: int
    units: Array
    deltas: Array
    outputs: Array  # the last layer's units, as a flat view
    output_deltas: Array


def dense_network(inputs: Array, widths: Sequence[int], activation: str, biases: bool) -> Dense:
    """A network on fixed `inputs` (units, points), with later layers of the given `widths`."""
    sizes = np.array([len(inputs), *widths], dtype=np.int64)
    fan_in = sizes[:-1] + biases
    unit_starts = np.cumsum([0, *fan_in, sizes[-1]])
    units = np.ones((unit_starts[-1], inputs.shape[1]))
    units[: len(inputs)] = inputs
    deltas = np.zeros_like(units)
    return Dense(
        sizes,
        np.cumsum([0, *(fan_in * sizes[1:])]),
        unit_starts,
        ACTIVATIONS.index(activation),
        units,
        deltas,
        units[unit_starts[-2] :].reshape(-1),
        deltas[unit_starts[-2] :].reshape(-1),
    )


def xavier_weights(network: Dense, rng: np.random.Generator) -> Array:
    """Weights of variance 2/(inputs + outputs), and biases uniform within ±1/√inputs."""
    layers = []
    for layer, rows in enumerate(np.diff(network.unit_starts[:-1])):
        inputs, outputs = network.sizes[layer : layer + 2]
        layers.append(rng.normal(0, np.sqrt(2 / (inputs + outputs)), inputs * outputs))
        layers.append(rng.uniform(-1, 1, (rows - inputs) * outputs) / np.sqrt(inputs))
    return np.concatenate(layers)


@inlined
def layer_matrix(network: Dense, flat: Array, layer: int) -> Array:
    """The part of a vector like the weights that belongs to W^[layer], as (inputs, outputs)."""
    rows = network.unit_starts[layer + 1] - network.unit_starts[layer]
    part = flat[network.weight_starts[layer] : network.weight_starts[layer + 1]]
    return part.reshape(rows, network.sizes[layer + 1])


@inlined
def layer_inputs(network: Dense, layer: int) -> Array:
    """a^[layer], with its constant unit if there are biases."""
    return network.units[network.unit_starts[layer] : network.unit_starts[layer + 1]]


@inlined
def layer_rows(network: Dense, table: Array, layer: int) -> Array:
    """The rows of `units` or `deltas` that belong to a layer, without its constant unit."""
    return table[network.unit_starts[layer] : network.unit_starts[layer] + network.sizes[layer]]


@kernel
def linear_forward(weights: Array, inputs: Array, outputs: Array) -> None:
    """z = Wᵀ a. BLAS is several times faster if it is told that one factor is a vector."""
    if inputs.shape[1] == 1:
        np.dot(inputs.ravel(), weights, outputs.ravel())
    elif weights.shape[1] == 1:
        np.dot(weights.ravel(), inputs, outputs.ravel())
    else:
        np.dot(weights.T, inputs, outputs)


@kernel
def linear_backward_inputs(weights: Array, deltas: Array, input_deltas: Array) -> None:
    """∂L/∂a = W Δ, for all inputs but the constant one."""
    if deltas.shape[1] == 1:
        np.dot(weights[: len(input_deltas)], deltas.ravel(), input_deltas.ravel())
    else:
        np.dot(weights[: len(input_deltas)], deltas, input_deltas)


@kernel
def linear_backward_weights(inputs: Array, deltas: Array, gradient: Array) -> None:
    """∂L/∂W = a Δᵀ, which sums over the points."""
    if len(deltas) == 1:
        np.dot(inputs, deltas.ravel(), gradient.ravel())
    else:
        np.dot(inputs, deltas.T, gradient)


@kernel
def dense_forward(network: Dense, weights: Array, first: int) -> None:
    """a^[l+1] = σ(W^[l]ᵀ a^[l]) for each layer from `first` on."""
    layers = len(network.sizes) - 1
    for layer in range(first, layers):
        outputs = layer_rows(network, network.units, layer + 1)
        linear_forward(layer_matrix(network, weights, layer), layer_inputs(network, layer), outputs)
        if layer + 1 < layers:
            activation_forward(network.activation, outputs.ravel())


@kernel
def delta_backward(network: Dense, weights: Array, layer: int) -> None:
    """Δ^[l] = (W^[l] Δ^[l+1]) ⊙ σ′(z^[l]), for l = `layer`."""
    deltas = layer_rows(network, network.deltas, layer)
    later = layer_rows(network, network.deltas, layer + 1)
    linear_backward_inputs(layer_matrix(network, weights, layer), later, deltas)
    units = layer_rows(network, network.units, layer)
    activation_backward(network.activation, units.ravel(), deltas.ravel())


@kernel
def dense_backward(network: Dense, weights: Array, gradient: Array, first: int) -> None:
    """From `output_deltas`, fill in ∂L/∂W^[l] for each layer down to `first`."""
    for layer in range(len(network.sizes) - 2, first - 1, -1):
        later = layer_rows(network, network.deltas, layer + 1)
        inputs = layer_inputs(network, layer)
        linear_backward_weights(inputs, later, layer_matrix(network, gradient, layer))
        if layer > first:
            delta_backward(network, weights, layer)


@inlined
def dense_backward_and_update(
    network: Dense,
    weights: Array,
    mean: Array,
    square: Array,
    scratch: Array,
    first: int,
    rate: float,
    epsilon: float,
    weight_decay: float,
) -> None:
    """`dense_backward` and Adam in one pass over the weights, for a network on a single point.

    There ∂L/∂Wᵢⱼ = aᵢ Δⱼ, which is cheaper to compute than to store. `scratch` is as long as
    the weights.
    """
    units, deltas, starts = network.units, network.deltas, network.unit_starts
    for layer in range(len(network.sizes) - 2, first - 1, -1):
        # Unsigned offsets spare the test for a negative index, and the cost of making views.
        outputs, later = np.uint64(network.sizes[layer + 1]), np.uint64(starts[layer + 1])
        block, filled = np.uint64(network.weight_starts[layer]), np.uint64(0)
        for i in range(starts[layer], starts[layer + 1]):
            unit, total = units[i, 0], 0.0
            for j in range(outputs):
                k, delta = block + filled + j, deltas.flat[later + j]
                total += weights[k] * delta
                m, v = adam_moments(weights[k], unit * delta, mean[k], square[k], weight_decay)
                mean[k], square[k], scratch[filled + j] = m, v, math.sqrt(v) + epsilon
            deltas[i, 0] = total
            filled += outputs
            if filled >= _BLOCK or i + 1 == starts[layer + 1]:
                _descend(weights, mean, scratch, block, filled, rate)
                block, filled = block + filled, np.uint64(0)
        if layer > first:
            for i in range(starts[layer], starts[layer + 1]):
                deltas[i, 0] *= slope(network.activation, units[i, 0])


@inlined
def _descend(
    weights: Array, mean: Array, roots: Array, start: np.uint64, count: np.uint64, rate: float
) -> None:
    """θ ← θ − η′ m / root. Division is the slow part, so two weights share one: 1/a = b/(ab)."""
    half = count // np.uint64(2)
    for i in range(half):
        low, high = start + i, start + half + i
        shared = rate / (roots[i] * roots[half + i])
        steps = mean[low] * roots[half + i] * shared, mean[high] * roots[i] * shared
        weights[low] -= steps[0]
        weights[high] -= steps[1]
    for i in range(half + half, count):
        weights[start + i] -= rate * mean[start + i] / roots[i]
