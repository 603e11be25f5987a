"""The spectral networks and their Adam step in JAX and PyTorch, on the arrays that adsdl uses."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from adsdl.engine.adam import BETA1, BETA2, EPSILON
from adsdl.engine.quadrature import trapezoid_weights
from adsdl.spectral.mocks import breit_wigner_mock
from adsdl.spectral.models.networks.losses import DATA_SIZE
from adsdl.spectral.models.networks.models import P2P
from tests.spectral.network_reference import training_for


def paper_training(model, optimizer):
    """The paper's two-peak problem, rescaled for Adam."""
    return training_for(model, optimizer, breit_wigner_mock())


def with_full_kernel(training, mock):
    """The same loss as the authors compute it, with a row of the kernel for each datum."""
    scale = DATA_SIZE / mock.data.values.max()
    weights = trapezoid_weights(mock.omega) * training.inputs.envelope
    matrix = scale * mock.kernel(mock.data.x[:, None], mock.omega) * weights
    return replace(
        training, loss=training.loss._replace(matrix=matrix, data=scale * mock.data.values)
    )


def split(training, weights):
    """A flat vector, or one a row, as each layer's [matrix] or [matrix, bias]."""
    network = training.layers()
    layers = []
    for (start, end), (n, m) in zip(
        pairwise(network.weight_starts), pairwise(network.sizes), strict=True
    ):
        block = weights[..., start:end].reshape(*weights.shape[:-1], -1, m)
        layers.append([block[..., :n, :], *([block[..., n, :]] if block.shape[-2] > n else [])])
    return layers


def joined(layers):
    """The flat vector of one member's layers."""
    return np.concatenate([np.ravel(part) for layer in layers for part in layer])


def objective(training, convert, elu, softplus):
    """The outputs and the loss as functions of the layers, in any array library."""
    loss = training.loss
    pointwise = isinstance(training.representation, P2P)
    inputs = convert(training.inputs.position[:, None] if pointwise else np.ones(1))
    matrix, data, envelope = map(convert, (loss.matrix, loss.data, loss.envelope))

    def outputs(layers):
        units = inputs
        for index, (weights, *bias) in enumerate(layers):
            units = (elu(units) if index else units) @ weights
            units = units + bias[0] if bias else units
        return softplus(units).reshape(-1)

    def value(layers, smoothness):
        values = outputs(layers)
        rho = envelope * values
        misfit = ((matrix @ values - data) ** 2).sum()
        return misfit + smoothness * ((rho[1:] - rho[:-1]) ** 2).sum() if smoothness else misfit

    return outputs, value


def jax_stage(training, stage):
    """`run(layers, mean, square, done)`: all steps of a stage as one loop, ready for `jax.jit`."""
    import jax
    import jax.numpy as jnp

    value = objective(training, jnp.asarray, jax.nn.elu, jax.nn.softplus)[1]
    held = -1 if stage.last_layer_only else 0

    def run(layers, mean, square, done):
        fixed = layers[:held]

        def step(index, state):
            free, mean, square = state
            gradient = jax.grad(lambda free: value(fixed + free, stage.smoothness))(free)
            gradient = jax.tree.map(lambda g, w: g + stage.weight_decay * w, gradient, free)
            mean = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, mean, gradient)
            square = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, square, gradient)
            root = jnp.sqrt(1 - BETA2 ** (done + index + 1))
            rate = stage.learning_rate * root / (1 - BETA1 ** (done + index + 1))
            free = jax.tree.map(
                lambda w, m, v: w - rate * m / (jnp.sqrt(v) + EPSILON * root), free, mean, square
            )
            return free, mean, square

        free, mean, square = jax.lax.fori_loop(0, stage.steps, step, (layers[held:], mean, square))
        return fixed + free, mean, square

    return run


def jax_zeros(layers):
    """Adam's first moments."""
    import jax

    return jax.tree.map(jax.numpy.zeros_like, layers)


def torch_stage(training, stage, weights):
    """The weights after one stage by PyTorch's fused Adam."""
    import torch

    torch.set_num_threads(1)
    functional = torch.nn.functional
    value = objective(training, torch.tensor, functional.elu, functional.softplus)[1]
    layers = [
        [torch.tensor(part, requires_grad=True) for part in layer]
        for layer in split(training, weights)
    ]
    parts = [part for layer in layers for part in layer]
    adam = torch.optim.Adam(parts, stage.learning_rate, weight_decay=stage.weight_decay, fused=True)
    for _ in range(stage.steps):
        adam.zero_grad()
        value(layers, stage.smoothness).backward()
        adam.step()
    return joined([[part.detach().numpy() for part in parts]])
