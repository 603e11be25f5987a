"""The spectral networks on a GPU: checked against the CPU, then timed beside JAX on the card."""

from dataclasses import replace

import numpy as np
import pytest

from adsdl.spectral.models.networks.adam_fit import train
from adsdl.spectral.models.networks.models import NN, P2P, List
from adsdl.spectral.models.networks.optimizers import LOSSES, Adam, Stage
from bench import network_peers as peers
from bench.conftest import ALL_CORES

MEMBERS = 1000
MODELS = [List(), NN(), P2P()]


@pytest.fixture
def train_on_gpu():
    from adsdl.spectral.models.networks.adam_cuda import train_on_gpu

    return train_on_gpu


def starts_of(training):
    return np.array([training.start(member) for member in range(MEMBERS)])


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("model", [*MODELS, NN(37, 2, "tanh"), P2P(5, 1, "relu", "exp")], ids=repr)
def test_gpu_equals_cpu(train_on_gpu, model, loss):
    stages = [Stage(10, 1e-3, 1e-2, 1e-3), Stage(210, 1e-4, last_layer_only=True)]
    training = peers.paper_training(model, Adam(stages, loss))
    starts = starts_of(training)
    starts[1] = np.nan
    trained, steps = train_on_gpu(training, starts)
    np.testing.assert_array_equal(train_on_gpu(training, starts)[0], trained)  # no race
    for member in (1, *range(0, MEMBERS, 111)):
        assert train(training, starts[member]) == steps[member]
        np.testing.assert_allclose(trained[member], starts[member], rtol=0, atol=1e-7)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_adam_step(race, train_on_gpu, gpu_name, model):
    import jax

    stage = Stage(200 if isinstance(model, P2P) else 5000, 1e-3, 1e-2, 1e-3)
    training, short = peers.paper_training(model, Adam([stage])), replace(stage, steps=20)
    starts = starts_of(training)

    def in_jax(stage):
        run = jax.jit(jax.vmap(peers.jax_stage(training, stage), in_axes=(0, 0, 0, None)))

        def from_host_to_host():
            layers = jax.device_put(peers.split(training, starts))
            zeros = peers.jax_zeros(layers)
            return jax.device_get(run(layers, zeros, zeros, 0)[0])

        return from_host_to_host

    ours = peers.split(training, train_on_gpu(replace(training, stages=(short,)), starts)[0])
    np.testing.assert_allclose(peers.joined(in_jax(short)()), peers.joined(ours), atol=1e-7)
    race(
        f"{model.name}, one Adam step of {MEMBERS} members, {gpu_name}",
        (lambda: train_on_gpu(training, starts), stage.steps),
        {"jitted JAX": (in_jax(stage), stage.steps)},
        cores=len(ALL_CORES),
    )
