"""Layers of physical units for one inverse problem: their priors, fits and posterior draws."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.gauss_newton import NOT_FINITE, Minimum
from adsdl.spectral.grid import trapezoid_weights
from adsdl.spectral.inversion import Inversion
from adsdl.spectral.kernels import Laplace
from adsdl.spectral.kinds import ENDLESS, KINDS, LINE, log_prior
from adsdl.spectral.layer import Layer, LayerProblem, fit_layer, sample_layer
from adsdl.spectral.shapes import RESONANCE
from adsdl.spectral.units import A, B, CENTRE, LOG_ONSET, LOG_WEIGHT, LOG_WIDTH, NO_ONSET, ONSET_POWER, QUANTITIES, RIPPLE

_PLACEMENT = [LOG_WEIGHT, CENTRE, LOG_WIDTH]  # what a guess says of each unit
_ONSET, _POWER, _COMMON_WIDTH = _SHARED = range(3)  # parameters of all units together
_MAX_STEPS = 70
_LINE_WIDTH = 1e-6  # relative to the spectrum's scale
from adsdl.spectral._tune import T


class Guess(NamedTuple):
    """Units by kind, each with its ln weight, centre and ln width; where a fit starts or ends."""

    names: tuple[str, ...]
    units: Array  # (units, 3)
    onset: float = 0.0


@dataclass(frozen=True)
class Layers:
    """What every layer needs from the inversion. The priors take their scales from its survey."""

    edges: Array
    series: Array
    odd: bool
    target: Array
    omega: Array
    total: float
    centre: float
    scale: float
    continuum: Array
    odds: dict[str, float]
    line_first: float  # added to the ln prior of a layer whose lowest unit is a line

    @classmethod
    def of(cls, inversion: Inversion) -> "Layers":
        table, found, omega = inversion.table, inversion.survey, inversion.omega
        panel = np.interp(found.centre, table.edges[1:], np.diff(table.edges))
        scale = math.hypot(found.spread, 0.1 * panel)
        odds = {name: kind.odds for name, kind in KINDS.items()}
        if omega[0] < 0:
            del odds["Breit-Wigner"]
        else:
            del odds["lower threshold"], odds["lower continuum"]
        if table.odd:  # There a Lorentzian with its mirror image is the natural resonance.
            odds["Breit-Wigner"], odds["Lorentzian"] = 2.0, 0.7
        kernel, line_first = inversion.equations.kernel, 0.0
        if isinstance(kernel, Laplace):  # At zero temperature the lowest state is usually stable.
            odds[LINE], line_first = (0.5, 3.0) if kernel.period is None else (5.0, 7.0)
        continuum = np.ones(1)
        if inversion.default_model is not None:
            continuum = inversion.default_model(np.linspace(omega[0], omega[-1], 4097))
            odds["continuum"] = sum(odds.values())
        series = np.ascontiguousarray(table.series)
        return cls(table.edges, series, table.odd, table.target, omega, found.total, found.centre, scale, continuum, odds, line_first)

    def typical_width(self, count: int) -> float:
        return T('w0',0.7) * self.scale / count**T('wk',0.65)

    def layer(self, names: tuple[str, ...]) -> Layer:
        """The priors for units of these kinds."""
        kinds = [KINDS[name] for name in names]
        means, spreads = np.zeros((2, len(names), QUANTITIES))
        shared = np.zeros((len(names), QUANTITIES, len(_SHARED)))
        is_damped = self.omega[0] >= 0 and (self.odd or self.omega[0] < 0.01 * self.centre)
        for name, kind, mean, spread, common in zip(names, kinds, means, spreads, shared, strict=True):
            mean[LOG_WEIGHT], spread[LOG_WEIGHT] = math.log(self.total / len(names)), T('sa',0.9)
            mean[CENTRE], spread[CENTRE] = self.centre, T('sc',1.3) * self.scale
            mean[LOG_WIDTH], spread[LOG_WIDTH] = math.log(self.typical_width(len(names))), T('sw',0.4)
            (mean[A], spread[A]), (mean[B], spread[B]) = kind.a, kind.b
            spread[RIPPLE:] = kind.ripple * T('rip',1.0)
            if name == LINE:
                mean[LOG_WIDTH], spread[LOG_WIDTH] = math.log(_LINE_WIDTH * self.scale), 0
            elif name in ENDLESS:
                mean[CENTRE] -= kind.side * 0.7 * self.scale
                mean[LOG_WIDTH], spread[LOG_WIDTH] = math.log(0.35 * self.scale), 0.7
                if self.continuum.size > 1:  # The user's shape holds the power law already.
                    mean[B], spread[B], spread[LOG_WEIGHT] = 0, 0.1, 3
            else:
                common[LOG_WIDTH, _COMMON_WIDTH] = T('scw',0.5)
            if LINE in names:  # States of a tower lie far apart, and differ widely in weight.
                spread[CENTRE] = max(spread[CENTRE], abs(self.centre))
                spread[LOG_WEIGHT] = max(spread[LOG_WEIGHT], 2)
            mean[LOG_ONSET] = NO_ONSET
            if is_damped and kind.shape != RESONANCE and name != LINE:
                mean[LOG_ONSET], common[LOG_ONSET, _ONSET] = math.log(T('on',0.2) * self.centre), T('son',1.0)
                mean[ONSET_POWER], common[ONSET_POWER, _POWER] = T('p0',1.2), T('sp',0.3)

        free = np.flatnonzero(spreads)
        own = np.zeros((spreads.size, len(free)))
        own[free, np.arange(len(free))] = spreads.flat[free]
        return Layer(
            np.array([kind.shape for kind in kinds]),
            np.array([kind.side for kind in kinds]),
            np.array([kind.ripple > 0 for kind in kinds]),
            means,
            np.concatenate([shared, own.reshape(len(names), QUANTITIES, -1)], axis=2),
            self.continuum,
            self.edges[0],
            self.edges[-1],
        )

    def problem(self, layer: Layer) -> LayerProblem:
        return LayerProblem.of(layer, self.series, self.edges, self.odd, self.target)

    def fit(self, guess: Guess, least_evidence: float = -math.inf) -> "FittedLayer":
        """The fit from `guess`, cut short if its ln evidence cannot reach `least_evidence`."""
        layer = self.layer(guess.names)
        means, mixing = layer.means[:, _PLACEMENT], layer.mixing[:, _PLACEMENT]
        # Each of a unit's own parameters sets one quantity, so the guess inverts by a division.
        parameters = np.einsum('uq,uqk->k', guess.units - means, mixing)
        parameters /= np.einsum('uqk,uqk->k', mixing, mixing) + 1e-300
        parameters[_SHARED] = guess.onset, 0, 0
        prior = log_prior(guess.names, self.odds)
        minimum = fit_layer(self.problem(layer), parameters, np.empty(len(self.target)), int(T('ms',_MAX_STEPS)), T('tol',0.05), 2 * (prior + self.line_first - least_evidence))

        units = means + mixing @ parameters
        # Should a line become a peak, it starts as a narrow one.
        units[[name == LINE for name in guess.names], 2] = math.log(self.typical_width(len(units))) - 2
        order = np.argsort(units[:, 1])
        found = Guess(tuple(guess.names[i] for i in order), units[order], parameters[0])
        prior += _log_repulsion(found)
        evidence = prior - 0.5 * sum(minimum[:3]) + (self.line_first if found.names[0] == LINE else 0)
        return FittedLayer(self, layer, found, parameters, minimum, -math.inf if minimum.status == NOT_FINITE else evidence)


def _log_repulsion(found: Guess) -> float:
    """ln of the prior against neighbours so alike that they are one unit counted twice."""
    total = 0.0
    for (name, (_, centre, width)), (other, (_, next_centre, next_width)) in pairwise(zip(found.names, found.units.tolist(), strict=True)):
        if name == other == LINE:
            apart = (next_centre - centre) / (0.2 * (abs(centre) + abs(next_centre)))
        else:
            apart = math.hypot((next_centre - centre) / math.exp(min(max(width, next_width), 700)), next_width - width)
        total += math.log(min(1.0, T('rep',1.0)*apart**2 + 1e-2))
    return total


@dataclass(frozen=True)
class FittedLayer:
    layers: Layers
    layer: Layer
    found: Guess
    parameters: Array
    minimum: Minimum
    log_evidence: float
    is_shapeless = False

    @property
    def is_discrete(self) -> bool:
        return self.found.names[0] == LINE

    @property
    def name(self) -> str:
        return "peaks: " + " + ".join(self.found.names)

    def refit(self, noise: Array, offset: Array) -> tuple[Array, Array, Minimum]:
        """ρ and ∫kρ, fitted again with `noise` added to the data and the prior moved by `offset`."""
        layers = self.layers
        problem = layers.problem(self.layer)._replace(target=layers.target + noise, offset=offset)
        parameters, residuals = self.parameters - offset, np.empty(len(noise))
        minimum = fit_layer(problem, parameters, residuals, int(T('rs',25)), T('rtol',0.2), math.inf)
        rho = np.zeros(len(layers.omega))
        sample_layer(self.layer, parameters, offset, layers.omega, trapezoid_weights(layers.omega), rho)
        return rho, residuals + problem.target, minimum
