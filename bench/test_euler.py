"""The Euler classifier beside JAX and PyTorch, on two threads, and as it grows."""

from dataclasses import replace

import numpy as np
import pytest

import adsdl
from adsdl.holography.classifier.training import train
from bench.euler_peers import PAPER, jax_trainer, problem, torch_trainer

TOWER, RHO = PAPER[20]


@pytest.mark.parametrize("layers", PAPER)
def test_training_step(race, remark, layers):
    tower, recipe = PAPER[layers]
    # Training amplifies rounding, so the peers are checked over a few steps.
    task, starts = problem(
        tower, replace(recipe, epochs=2, samples_a_label=200, extra_samples=()), 4
    )
    expected = [train(task, start) for start in starts]
    np.testing.assert_allclose(jax_trainer(task, starts)(), expected, atol=1e-7)
    np.testing.assert_allclose(torch_trainer(task, starts[0])(), expected[0], atol=1e-7)

    task, starts = problem(tower, replace(recipe, epochs=10), 16)
    short_task, (start,) = problem(tower, replace(recipe, epochs=1), 1)
    steps = len(task.samples) // 100
    seconds = race(
        f"Euler classifier, one Adam step a member, N = {layers}",
        (lambda: [train(task, start) for start in starts], 160 * steps),
        {
            "jitted JAX, 16 members under vmap": (jax_trainer(task, starts), 160 * steps),
            "eager PyTorch": (torch_trainer(short_task, start), steps),
        },
    )
    flops = 100 * (layers - 1) * (4 + 6)  # a step forward and a step backward
    remark(f"Its useful arithmetic, N = {layers}", f"{flops / seconds['adsdl'] / 1e9:.1f} Gflop/s")


def test_learn_rho(race):
    adsdl.learn_background(TOWER, RHO, members=1)
    race(
        "`learn_background`, ρ, 20 accepted members",
        lambda: adsdl.learn_background(TOWER, RHO, members=20, threads=1),
        {"jitted JAX, 26 runs of 24,000 steps": jax_trainer(*problem(TOWER, RHO, 26))},
        rounds=2,
        warm_up=False,
    )


@pytest.mark.parametrize(("layers", "members"), [(20, 20), (80, 5)])
def test_two_threads(race, layers, members):
    def learn(threads):
        return lambda: adsdl.learn_background(*PAPER[layers], members=members, threads=threads)

    title = f"`learn_background`, N = {layers}, {members} members, two threads"
    race(title, learn(2), {"one thread": learn(1)}, cores=2)


def test_ten_times_the_layers(race):
    def steps(layers):
        recipe = replace(RHO, layers=layers, spacing=4 / layers, epochs=20)
        task, (start,) = problem(TOWER, recipe, 1)
        return (lambda: train(task, start)), 20 * 80

    race("Euler step, N = 20", steps(20), {"N = 200": steps(200), "N = 2,000": steps(2000)})


def test_ten_times_the_members(race):
    def learn(members):
        return lambda: adsdl.learn_background(TOWER, RHO, members=members, threads=1)

    race("`learn_background`, ρ, 10 members", learn(10), {"100 members": learn(100)}, rounds=1)


def test_combine_backgrounds(race):
    rho, a2 = (adsdl.learn_background(*PAPER[layers], members=5) for layers in PAPER)
    race(
        "`combine_backgrounds` with its report, 5 + 5 members",
        lambda: str(adsdl.combine_backgrounds(replace(rho), replace(a2))),  # copies cache nothing
    )
