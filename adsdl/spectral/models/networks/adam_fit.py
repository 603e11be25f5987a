"""Fits one member by Adam: the paper's training loop."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self, cast

import numpy as np

from adsdl.engine.activations import activation_with_slopes
from adsdl.engine.adam import adam_rates, adam_step
from adsdl.engine.arrays import Array
from adsdl.engine.dense import Dense, dense_backward, dense_backward_and_update, dense_forward
from adsdl.engine.ensemble import checkpoint, member_stream
from adsdl.engine.jit import kernel
from adsdl.spectral.models.networks.laplace import deviations
from adsdl.spectral.models.networks.losses import (
    LARGEST_OMEGA,
    Loss,
    loss_and_gradient,
    output_gain,
    rescaled_loss,
)
from adsdl.spectral.models.networks.models import Network, is_built_in
from adsdl.spectral.models.networks.optimizers import Adam, Stage
from adsdl.spectral.models.networks.own_representation import Outputs
from adsdl.spectral.models.networks.priors import problem_around
from adsdl.spectral.models.networks.representation import Grid
from adsdl.spectral.models.networks.training import MemberFit, Training
from adsdl.spectral.problem.problem import Problem

_CHUNK = 200  # steps between looks for Ctrl-C


class Chunk(NamedTuple):
    """Some steps of one stage, as a kernel takes them."""

    done: int  # steps since Adam's moments were last zero
    steps: int
    learning_rate: float
    weight_decay: float
    smoothness: float
    last_layer_only: bool


def chunks(stages: Sequence[Stage]) -> Iterator[Chunk]:
    """The schedule in pieces of bounded length."""
    done, held = 0, False
    for stage in stages:
        done, held = done if stage.last_layer_only == held else 0, bool(stage.last_layer_only)
        for start in range(0, stage.steps, _CHUNK):
            checkpoint()
            steps = min(_CHUNK, stage.steps - start)
            yield Chunk(
                done, steps, stage.learning_rate, stage.weight_decay, stage.smoothness, held
            )
            done += steps


@dataclass(frozen=True)
class AdamTraining(Training):
    """In the authors' units, where ω ends at 20 and the largest datum is 0.2."""

    loss: Loss
    stages: tuple[Stage, ...]
    gain: float  # f, over the representation's output
    inputs: Grid  # the grid as the representation sees it

    @classmethod
    def rescaled(cls, training: Training, optimizer: Adam, problem: Problem) -> Self:
        gain, grid = output_gain(problem, training.matrix), training.grid
        if is_built_in(training.representation):
            position = LARGEST_OMEGA * grid.omega / np.abs(grid.omega).max()
            grid = replace(grid, position=position, envelope=gain * grid.envelope)
        loss = rescaled_loss(optimizer.loss, problem, gain * training.matrix, grid.envelope)
        stages = optimizer.stages(training.name)
        return cls(**vars(training), loss=loss, stages=stages, gain=gain, inputs=grid)

    @property
    def outputs(self) -> Outputs:
        return Outputs(self.representation, self.inputs, self.gain * self.grid.envelope)

    @property
    def network(self) -> Network:
        """The representation, if it is a built-in one."""
        return cast(Network, self.representation)

    def layers(self) -> Dense:
        """Fresh working memory for `network`."""
        return self.network.layers(self.inputs.position, len(self.grid.omega))

    def start(self, member: int) -> Array:
        """A member's first parameters."""
        return self.outputs.start(member_stream(self.seed, member))

    def finish(self, member: int, parameters: Array, steps: int) -> MemberFit:
        """The penalties are no statistical prior, so errors come from a smooth one on ln ρ."""
        if steps < sum(stage.steps for stage in self.stages) or not np.isfinite(parameters).all():
            return MemberFit.failed(self, steps)
        values = self.gain * self.outputs.forward(parameters)
        problem = problem_around(values, self.with_weight_prior())
        rng = member_stream(self.seed, member, 0)
        spread = deviations(problem, np.zeros_like(problem.centre), self.deviations, rng)
        return MemberFit(values, spread, 0.0, steps, "finished")


def fit_by_adam(training: AdamTraining, member: int) -> MemberFit:
    """Train one member, and give it errors."""
    parameters = training.start(member)
    return training.finish(member, parameters, train(training, parameters))


def train(training: AdamTraining, parameters: Array) -> int:
    """Run the schedule on `parameters`, in place. Returns the steps made before any NaN."""
    model = training.representation
    loss = training.loss._replace(
        rows=training.loss.rows.copy(), misses=training.loss.misses.copy()
    )
    if is_built_in(model):
        advance = partial(_advance_network, training.layers(), model.output_kind)
    else:
        advance = partial(_advance_own, training.outputs)
    total = 0
    for chunk in chunks(training.stages):
        if chunk.done == 0:
            mean, square = np.zeros((2, len(parameters)))
        total += (steps := advance(loss, chunk, parameters, mean, square))
        if steps < chunk.steps:
            break
    return total


@kernel
def _advance_network(
    network: Dense,
    output: int,
    loss: Loss,
    chunk: Chunk,
    weights: Array,
    mean: Array,
    square: Array,
) -> int:
    first = len(network.sizes) - 2 if chunk.last_layer_only else 0
    start, gradient = network.weight_starts[first], np.empty(weights.size)
    slopes = np.empty(network.outputs.size)
    for made in range(chunk.steps):
        dense_forward(network, weights, first if made else 0)
        activation_with_slopes(output, network.outputs, slopes)
        value = loss_and_gradient(loss, network.outputs, chunk.smoothness, network.output_deltas)
        if not abs(value) < math.inf:
            return made
        for j in range(slopes.size):
            network.output_deltas[j] *= slopes[j]
        step, decay = chunk.done + made + 1, chunk.weight_decay
        if network.units.shape[1] == 1:
            rate, epsilon = adam_rates(chunk.learning_rate, step)
            dense_backward_and_update(
                network, weights, mean, square, gradient, first, rate, epsilon, decay
            )
        else:
            dense_backward(network, weights, gradient, first)
            w, g, m, v = weights[start:], gradient[start:], mean[start:], square[start:]
            adam_step(w, g, m, v, step, chunk.learning_rate, decay)
    return chunk.steps


def _advance_own(
    outputs: Outputs, loss: Loss, chunk: Chunk, parameters: Array, mean: Array, square: Array
) -> int:
    output_gradient = np.empty(len(outputs.unit))
    for made in range(chunk.steps):
        values = outputs.forward(parameters)
        if not math.isfinite(loss_and_gradient(loss, values, chunk.smoothness, output_gradient)):
            return made
        gradient, step = outputs.backward(parameters, output_gradient), chunk.done + made + 1
        adam_step(parameters, gradient, mean, square, step, chunk.learning_rate, chunk.weight_decay)
    return chunk.steps
