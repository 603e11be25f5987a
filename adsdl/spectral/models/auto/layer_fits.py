"""Layers of physical units for one inverse problem: their priors and their fits."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import takewhile
from typing import Self

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.gauss_newton import NOT_FINITE, Minimum
from adsdl.spectral.models.auto.averaging import REFIT_TOLERANCE, Sampler
from adsdl.spectral.models.auto.kinds import ENDLESS, KINDS, LINE, Guess, LayerPrior
from adsdl.spectral.models.auto.layer import Layer, LayerProblem, fit_layer, sample_layer
from adsdl.spectral.models.auto.shapes import RESONANCE
from adsdl.spectral.models.auto.units import (
    CENTRE,
    LOG_ONSET,
    LOG_WEIGHT,
    LOG_WIDTH,
    NO_ONSET,
    ONSET_POWER,
    QUANTITIES,
    RIPPLE,
    A,
    B,
)
from adsdl.spectral.problem.problem import Problem

_PLACEMENT = [LOG_WEIGHT, CENTRE, LOG_WIDTH]  # what a guess says of each unit
_ONSET, _POWER, _COMMON_WIDTH = _SHARED = range(3)  # parameters of all units together
_LINE_WIDTH = 1e-6  # relative to the spectrum's scale
_FIT_STEPS, _REFIT_STEPS = 50, 25
_TOLERANCE = 0.1


@dataclass(frozen=True)
class Layers:
    """What every layer needs from the problem. The priors take their scales from its line fit."""

    edges: Array
    series: Array
    odd: bool
    target: Array
    omega: Array
    total: float
    centre: float
    scale: float
    ground: float
    continuum: Array
    prior: LayerPrior

    @classmethod
    def of(cls, problem: Problem) -> Self:
        table, found, omega = problem.table, problem.lines, problem.omega
        continuum = np.ones(1)
        if problem.default_model is not None:
            continuum = problem.default_model(
                problem.equations.frequency * np.linspace(omega[0], omega[-1], 4097)
            )
        return cls(
            edges=table.edges,
            series=table.series.reshape(len(table.target), -1).copy(),
            odd=table.odd,
            target=table.target,
            omega=omega,
            total=found.total,
            centre=found.centre,
            scale=found.scale(table),
            ground=found.loudest(table),
            continuum=continuum,
            prior=LayerPrior.of(problem),
        )

    def typical_width(self, count: int) -> float:
        """Of each unit, if `count` of them share the spectrum."""
        return 0.7 * self.scale / count**0.65

    def layer(self, names: tuple[str, ...]) -> Layer:
        """Units of these kinds, with a Gaussian prior on each quantity that is free."""
        kinds = [KINDS[name] for name in names]
        means, spreads = np.zeros((2, len(names), QUANTITIES))
        shared = np.zeros((len(names), QUANTITIES, len(_SHARED)))
        # Beside a continuum, peaks have less of the weight and of the range.
        shares = len(names) + 3 * any(name in ENDLESS for name in names)
        has_onset = self.omega[0] >= 0 and (self.odd or self.omega[0] < 0.01 * self.centre)
        for name, kind, mean, spread, common in zip(
            names, kinds, means, spreads, shared, strict=True
        ):
            mean[LOG_WEIGHT], spread[LOG_WEIGHT] = math.log(self.total / shares), 0.9
            mean[CENTRE], spread[CENTRE] = self.centre, 1.3 * self.scale
            (mean[A], spread[A]), (mean[B], spread[B]), spread[RIPPLE:] = (
                kind.a,
                kind.b,
                kind.ripple,
            )
            if name == LINE:
                mean[LOG_WIDTH] = math.log(_LINE_WIDTH * self.scale)
            elif name in ENDLESS:
                mean[LOG_WEIGHT] = math.log(0.7 * self.total)
                mean[CENTRE] -= kind.side * 0.7 * self.scale
                mean[LOG_WIDTH], spread[LOG_WIDTH] = math.log(0.35 * self.scale), 0.7
                if self.continuum.size > 1:  # The user's shape sets the power, and so the weight.
                    mean[B], spread[B], spread[LOG_WEIGHT] = 0, 0.1, 3
            else:
                mean[LOG_WIDTH] = math.log(self.typical_width(shares))
                spread[LOG_WIDTH], common[LOG_WIDTH, _COMMON_WIDTH] = 0.4, 0.5
            if LINE in names:  # States of a tower lie far apart, and differ widely in weight.
                spread[CENTRE] = max(spread[CENTRE], abs(self.centre))
                spread[LOG_WEIGHT] = max(spread[LOG_WEIGHT], 2)
            mean[LOG_ONSET] = NO_ONSET
            if has_onset and kind.shape != RESONANCE and name != LINE:
                mean[LOG_ONSET], common[LOG_ONSET, _ONSET] = math.log(0.2 * self.centre), 1
                mean[ONSET_POWER], common[ONSET_POWER, _POWER] = 1.2, 0.3

        if names[0] == LINE and self.prior.line_first and len(names) > 1:
            # Excited states lie about a gap apart, so one that the data hardly see stays up there.
            gap = max(self.ground, 2 * (self.centre - self.ground) / (len(names) - 1), self.scale)
            rises = gap * np.arange(1, len(names))
            means[1:, CENTRE], spreads[1:, CENTRE] = self.ground + rises, 0.5 * rises
            means[1:, LOG_WEIGHT], spreads[1:, LOG_WEIGHT] = means[1:, LOG_WEIGHT] - 1, 2.5

        free = np.flatnonzero(spreads)
        own = np.zeros((spreads.size, len(free)))
        own[free, np.arange(len(free))] = spreads.flat[free]
        return Layer(
            shapes=np.array([kind.shape for kind in kinds]),
            sides=np.array([kind.side for kind in kinds]),
            rippled=np.array([kind.ripple > 0 for kind in kinds]),
            means=means,
            mixing=np.concatenate([shared, own.reshape(len(names), QUANTITIES, -1)], axis=2),
            continuum=self.continuum,
            low=self.edges[0],
            high=self.edges[-1],
        )

    def problem(self, layer: Layer) -> LayerProblem:
        return LayerProblem.of(layer, self.series, self.edges, self.odd, self.target)

    def placed(self, names: tuple[str, ...], layer: Layer, parameters: Array) -> Guess:
        """Where the units are at these parameters, from the lowest up."""
        units = (layer.means + layer.mixing @ parameters)[:, _PLACEMENT]
        # Should a line become a peak, it starts as a narrow one.
        units[[name == LINE for name in names], 2] = math.log(self.typical_width(len(names))) - 2
        return Guess(names, units, parameters[_ONSET]).in_order()

    def fit(self, guess: Guess, least_evidence: float = -math.inf) -> "FittedLayer":
        """The fit from `guess`, cut short if its ln evidence cannot reach `least_evidence`."""
        guess = guess.in_order()
        layer = self.layer(guess.names)
        means, mixing = layer.means[:, _PLACEMENT], layer.mixing[:, _PLACEMENT]
        # Each of a unit's own parameters sets one quantity, so the guess inverts by a division.
        parameters = np.einsum("uq,uqk->k", guess.units - means, mixing)
        parameters /= np.einsum("uqk,uqk->k", mixing, mixing) + 1e-300
        parameters[: len(_SHARED)] = guess.onset, 0, 0
        log_prior = self.prior.of_kinds(guess.names)
        ceiling = 2 * (log_prior + self.prior.line_first - least_evidence)
        minimum = fit_layer(
            self.problem(layer), parameters, len(self.target), _FIT_STEPS, _TOLERANCE, True, ceiling
        )

        found = self.placed(guess.names, layer, parameters)
        evidence = -math.inf
        if minimum.status != NOT_FINITE:
            evidence = log_prior + self.prior.of_arrangement(found) - sum(minimum[:3]) / 2
        return FittedLayer(self, guess.names, layer, found, parameters, minimum, evidence)


@dataclass(frozen=True)
class FittedLayer:
    """A layer at its best parameters; see `averaging.Fitted`."""

    layers: Layers
    names: tuple[str, ...]  # in the layer's order
    layer: Layer
    found: Guess
    parameters: Array
    minimum: Minimum
    log_evidence: float

    @cached_property
    def lines(self) -> int:
        prior = self.layers.prior
        if prior.of_arrangement(self.found) < prior.line_first - 0.5:  # too crowded for a tower
            return 0
        return len(list(takewhile(LINE.__eq__, self.found.names)))

    @property
    def name(self) -> str:
        return "peaks: " + " + ".join(self.found.names)

    def refit(self, noise: Array, offset: Array) -> tuple[Sampler, Array, Minimum] | None:
        layers = self.layers
        problem = layers.problem(self.layer)._replace(target=layers.target + noise, offset=offset)
        parameters = self.parameters - offset
        minimum = fit_layer(
            problem, parameters, len(noise), _REFIT_STEPS, REFIT_TOLERANCE, True, math.inf
        )
        if self.lines:  # The refit knows nothing of the repulsion between states, so apply it here.
            moved = layers.placed(self.names, self.layer, parameters + offset)
            if layers.prior.of_arrangement(moved) < layers.prior.of_arrangement(self.found) - 1:
                return None
        return (
            partial(_sampled, self.layer, parameters, offset),
            layers.series @ problem.moments,
            minimum,
        )


def _sampled(layer: Layer, parameters: Array, offset: Array, omega: Array, weights: Array) -> Array:
    rho = np.zeros(len(omega))
    sample_layer(layer, parameters, offset, omega, weights, rho)
    return rho
