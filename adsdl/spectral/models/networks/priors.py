"""The Gaussian priors that Gauss-Newton puts on a representation's parameters.

Hidden weights are centred on a random draw, which differs from member to member. A prior centred
on zero would switch every hidden unit off while the noise level is still high.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from adsdl.engine.activations import EXP
from adsdl.engine.arrays import Array
from adsdl.engine.dense import Dense
from adsdl.spectral.models.networks.models import P2P, List, Network
from adsdl.spectral.models.networks.problems import PointProblem, VectorProblem
from adsdl.spectral.models.networks.smooth_prior import EXTRA_INPUTS, smooth_prior
from adsdl.spectral.models.networks.training import Training

# Members take these in turn: the correlation length, in `Grid.position`, and the size of z.
# With mostly short lengths a single bump splits in two, and the tuning suite's error is 7% larger.
_SMOOTH_PRIORS = ((0.8, 12.0), (0.1, 1.2), (2.0, 40.0), (2.0, 15.0), (0.4, 4.0), (0.8, 4.0))
# For NN-P2P: the width of the first layer's weights, and the size of z.
_POINTWISE_PRIORS = ((8.0, 8.0), (16.0, 4.0), (32.0, 2.0), (8.0, 16.0))
_POINTWISE_WIDTH, _POINTWISE_DEPTH = 16, 3
_SOFTPLUS_OF_ONE = float(np.log(np.e - 1))


def with_defaults(network: Network) -> Network:
    """`network` with the settings that were left open chosen for Gauss-Newton."""
    chosen = {"output": "exp", "width": _POINTWISE_WIDTH, "depth": _POINTWISE_DEPTH}
    left_open = {name: chosen[name] for name, value in vars(network).items() if value is None}
    return replace(network, **left_open)  # type: ignore[type-var]


def network_problem(
    network: Network,
    training: Training,
    member: int,
    widening: float,
    rng: np.random.Generator,
) -> VectorProblem | PointProblem:
    """One member's problem, in which θ = 0 gives f = 1. `widening` makes its prior wider."""
    position = training.grid.position
    shift = np.full(len(position), 0.0 if network.output_kind == EXP else _SOFTPLUS_OF_ONE)
    if not isinstance(network, P2P):
        length, size = _in_turn(_SMOOTH_PRIORS, member, rng)
        return _vector_problem(network, training, length, widening * size, shift, rng)
    first, size = _in_turn(_POINTWISE_PRIORS, member, rng)
    layers = network.layers(position, len(position))
    first, size = first * widening**0.5, size * widening**0.5
    return PointProblem(
        **_shared_fields(network, training, layers, first, size, rng),
        shift=shift,
        jacobian=np.empty((len(training.target), layers.weight_starts[-1])),
        weighted=np.empty((layers.sizes.max(), len(position))),
    )


def problem_around(values: Array, training: Training) -> VectorProblem:
    """A List whose smooth prior is centred on `values`, to give errors to a fit by Adam."""
    shift, unused = np.log(np.maximum(values, 1e-300)), np.random.default_rng(0)
    return _vector_problem(List("exp"), training, *_SMOOTH_PRIORS[0], shift, unused)


def _in_turn(
    priors: Sequence[tuple[float, float]], member: int, rng: np.random.Generator
) -> tuple[float, float]:
    """After the first round the sizes are scattered, so that no two members are alike."""
    shape, size = priors[member % len(priors)]
    return shape, size if member < len(priors) else size * rng.lognormal(0, 0.3)


def _vector_problem(
    network: Network,
    training: Training,
    length: float,
    size: float,
    shift: Array,
    rng: np.random.Generator,
) -> VectorProblem:
    position = training.grid.position
    layers = network.layers(position, len(position) + EXTRA_INPUTS)
    return VectorProblem(
        **_shared_fields(network, training, layers, 1.0, size, rng),
        prior=smooth_prior(position, length),
        shift=shift,
        row_deltas=np.empty((len(training.target), len(layers.units))),
        directions=np.empty_like(layers.units),
    )


def _shared_fields(
    network: Network,
    training: Training,
    layers: Dense,
    first: float,
    last: float,
    rng: np.random.Generator,
) -> dict[str, Any]:
    """What both problems hold. A layer's prior has the width 1/√inputs, times `first` or `last`."""
    widths = 1 / np.sqrt(layers.sizes[:-1])
    widths[0] *= first
    widths[-1] *= last
    hidden = np.repeat(widths[:-1], np.diff(layers.weight_starts[:-1]))
    centre = np.zeros(layers.weight_starts[-1])
    centre[: len(hidden)] = hidden * rng.standard_normal(len(hidden))
    return {
        "matrix": training.matrix,
        "target": training.target,
        "network": layers,
        "output": network.output_kind,
        "centre": centre,
        "widths": widths,
        "weights": np.empty_like(centre),
        "values": np.empty(len(training.grid.omega)),
    }
