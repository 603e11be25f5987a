"""The Euler classifier on a GPU: checked against the CPU, then timed beside JAX on the card."""

from dataclasses import replace

import numpy as np
import pytest

import adsdl
from adsdl.holography.classifier.training import train
from bench.conftest import ALL_CORES
from bench.euler_peers import PAPER, jax_trainer, problem
from tests.holography.euler_cases import small_problem

MEMBERS = 1000


@pytest.fixture
def train_on_gpu():
    from adsdl.holography.classifier.training_cuda import train_on_gpu

    return train_on_gpu


@pytest.mark.parametrize("layers", [3, 20, 21, 80, 103, 500])
def test_gpu_equals_cpu(train_on_gpu, layers):
    task, starts = small_problem(layers, samples=550, epochs=3, runs=MEMBERS)
    trained = train_on_gpu(task, starts)
    np.testing.assert_allclose(trained, [train(task, s) for s in starts], rtol=0, atol=1e-7)
    np.testing.assert_array_equal(train_on_gpu(task, starts), trained)  # no race between threads


@pytest.mark.parametrize("layers", PAPER)
def test_training_step(race, train_on_gpu, gpu_name, layers):
    task, starts = small_problem(layers, samples=400, runs=4)
    starts = [start._replace(orders=starts[0].orders) for start in starts]
    np.testing.assert_allclose(jax_trainer(task, starts)(), train_on_gpu(task, starts), atol=1e-7)

    tower, recipe = PAPER[layers]
    task, starts = problem(tower, replace(recipe, epochs=30), MEMBERS)
    steps = 30 * len(task.samples) // 100
    race(
        f"Euler classifier, one Adam step of {MEMBERS} members, N = {layers}, {gpu_name}",
        (lambda: train_on_gpu(task, starts), steps),
        {
            f"jitted JAX, {unroll} layers unrolled": (jax_trainer(task, starts, unroll), steps)
            for unroll in (2, 10, layers - 1)
        },
        cores=len(ALL_CORES),
    )


def test_learn_background(race, gpu_name):
    def learn(device):
        return adsdl.learn_background(*PAPER[20], members=MEMBERS, device=device)

    # Rounding grows over a whole run, so the ensembles agree in their means alone.
    np.testing.assert_allclose(learn("cuda").euler_masses[:2], learn("cpu").euler_masses[:2], 5e-3)
    race(
        f"`learn_background`, ρ, {MEMBERS} members, {gpu_name}",
        lambda: learn("cuda"),
        {f"{len(ALL_CORES)} CPU cores": lambda: learn("cpu")},
        rounds=1,
        cores=len(ALL_CORES),
        warm_up=False,
    )
