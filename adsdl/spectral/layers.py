"""Layers of physical units for one inverse problem: their priors, fits and posterior draws."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.gauss_newton import NOT_FINITE, Minimum
from adsdl.spectral.grid import trapezoid_weights
from adsdl.spectral.inversion import Inversion
from adsdl.spectral.kernels import Laplace
from adsdl.spectral.kinds import ENDLESS, KINDS, LINE, log_prior
from adsdl.spectral.units import (
    B,
    CENTRE,
    LOG_WEIGHT,
    LOG_WIDTH,
    QUANTITIES,
    SHARED,
    Layer,
    LayerProblem,
    fit_layer,
    layer_problem,
    sample_layer,
)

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
        if isinstance(inversion.equations.kernel, Laplace):  # A finite volume has only lines.
            odds[LINE] *= 10 if inversion.equations.kernel.period is None else 100
        continuum = np.ones(1)
        if inversion.default_model is not None:
            continuum = inversion.default_model(np.linspace(omega[0], omega[-1], 4097))
            odds["continuum"] = sum(odds.values())
        series = np.ascontiguousarray(table.series)
        return cls(table.edges, series, table.odd, table.target, omega, found.total, found.centre, scale, continuum, odds)

    def typical_width(self, count: int) -> float:
        return T('w0',0.9) * self.scale / count**T('wk',0.8)

    def layer(self, names: tuple[str, ...]) -> Layer:
        """The priors for units of these kinds."""
        rows = []
        for name in names:
            kind, width = KINDS[name], (math.log(self.typical_width(len(names))), T('sw',0.5))
            if name == LINE:
                width = (math.log(_LINE_WIDTH * self.scale), 0.0)
            elif name in ENDLESS:
                width = (width[0] - 0.5, 0.7)
            weight = (math.log(self.total / len(names)), T('sa',0.9))
            b = (0.0, 0.2) if name in ENDLESS and self.continuum.size > 1 else kind.b
            rows.append((weight, (self.centre, T('sc',1.3) * self.scale), width, kind.a, b))
        means, spreads = np.array(rows).transpose(2, 0, 1).copy()
        is_damped = self.omega[0] >= 0 and (self.odd or self.omega[0] < 0.01 * self.centre)
        return Layer(
            np.array([KINDS[name].shape for name in names]),
            np.array([KINDS[name].side for name in names]),
            means,
            spreads,
            T('scw',0.5),
            T('on',0.2) * self.centre if is_damped else 0.0,
            self.continuum,
            self.edges[0],
            self.edges[-1],
        )

    def problem(self, layer: Layer) -> LayerProblem:
        return layer_problem(layer, self.edges, self.series, self.odd, self.target)

    def fit(self, guess: Guess) -> "FittedLayer":
        layer = self.layer(guess.names)
        parameters = np.zeros(SHARED + QUANTITIES * len(guess.names))
        parameters[0] = guess.onset
        own = parameters[SHARED:].reshape(-1, QUANTITIES)
        spreads = layer.spreads[:, :3]
        np.divide(guess.units - layer.means[:, :3], spreads, out=own[:, :3], where=spreads > 0)
        minimum = fit_layer(self.problem(layer), parameters, np.empty(len(self.target)), int(T('ms',_MAX_STEPS)), T('tol',0.03))

        units = layer.means[:, :3] + spreads * own[:, :3]
        units[:, LOG_WIDTH] += layer.common_spread * parameters[1]
        narrowest = math.log(self.typical_width(len(units))) - 2
        units[spreads[:, LOG_WIDTH] == 0, LOG_WIDTH] = narrowest  # should a line become a peak
        order = np.argsort(units[:, CENTRE])
        found = Guess(tuple(guess.names[i] for i in order), units[order], parameters[0])
        evidence = log_prior(guess.names, self.odds) - 0.5 * sum(minimum[:3])
        return FittedLayer(self, layer, found, parameters, minimum, -math.inf if minimum.status == NOT_FINITE else evidence)


@dataclass(frozen=True)
class FittedLayer:
    layers: Layers
    layer: Layer
    found: Guess
    parameters: Array
    minimum: Minimum
    log_evidence: float

    @property
    def name(self) -> str:
        return "peaks: " + " + ".join(self.found.names)

    def refit(self, noise: Array, offset: Array) -> tuple[Array, Array, Minimum]:
        """ρ and ∫kρ, fitted again with `noise` added to the data and the prior moved by `offset`."""
        layers = self.layers
        problem = layers.problem(self.layer)._replace(target=layers.target + noise, offset=offset)
        parameters, residuals = self.parameters - offset, np.empty(len(noise))
        minimum = fit_layer(problem, parameters, residuals, int(T('rs',25)), T('rtol',0.2))
        rho = np.zeros(len(layers.omega))
        sample_layer(self.layer, parameters + offset, layers.omega, trapezoid_weights(layers.omega), rho)
        return rho, residuals + problem.target, minimum
