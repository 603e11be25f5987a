"""Smooth spectra with no assumed shape: lists under a Matérn prior, and small networks."""

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.elementwise import exp, softplus, tanh
from adsdl.engine.gauss_newton import (
    NOT_FINITE,
    Minimum,
    linear_residuals,
    linearise_dense,
    minimise,
    move_dense,
    squared_norm,
)
from adsdl.engine.jit import compiled_copy
from adsdl.spectral.models.auto.averaging import REFIT_TOLERANCE, Sampler
from adsdl.spectral.problem.problem import Problem

_NODES = 192
_COSINES = 48
_HIDDEN = 12
# −ln prior of each, on the scale of `kinds.LayerPrior`. A network's minimum has a copy for each
# choice of its hidden units' signs, and Laplace's formula counts only one of them.
_LIST_COST = 9.5
_NETWORK_COST = _LIST_COST - _HIDDEN * math.log(2)


class Prior(NamedTuple):
    """ρ = envelope × link(z), where z is a random curve over the warped range 0 ≤ t ≤ 1."""

    is_network: bool
    is_exponential: bool  # or else the link is softplus
    size: float  # of z, or of each hidden unit's share in it
    length: float  # over which z changes
    zoom: bool = True  # whether the warp crowds detail toward ω = 0, or around the weight


PRIORS = (
    Prior(False, True, 3.0, 0.2),
    Prior(False, False, 6.0, 0.3),
    Prior(False, False, 8.0, 0.15),
    Prior(False, False, 4.0, 0.15, zoom=False),
    Prior(True, True, 3.0, 1 / 16),
    Prior(True, True, 3.0, 1 / 16, zoom=False),
    Prior(True, True, 1.5, 1 / 30),
    Prior(True, False, 3.0, 1 / 16),
    Prior(True, False, 6.0, 1 / 12),
)


class SmoothProblem(NamedTuple):
    """χ² + |θ|² for z(t) = Σ θ_k basis_k(t) + Σ_h v_h tanh(w_h (t − t_h) + b_h), at θ + `offset`.

    The last 3 × `hidden` parameters are the (v, w, b), and the last rows of `slopes` their ∂z/∂θ.
    """

    matrix: Array
    target: Array
    is_exponential: bool
    hidden: int
    size: float  # of the hidden units' output weights
    steepness: float
    slopes: Array  # ∂z/∂θ, (parameters, nodes)
    offset: Array
    values: Array  # link(z)
    jacobian: Array

    def evaluate(self, parameters: Array, residuals: Array) -> float:
        """Forward: r = matrix × link(z) − target. The hidden units leave their ∂z/∂θ on the way."""
        z, slopes = self.values, self.slopes
        first = parameters.size - 3 * self.hidden
        for j in range(z.size):
            z[j] = 0.0
        for k in range(first):
            weight = parameters[k] + self.offset[k]
            for j in range(z.size):
                z[j] += weight * slopes[k, j]
        for h in range(self.hidden):
            k = first + 3 * h
            v = self.size * (parameters[k] + self.offset[k])
            w, b = parameters[k + 1] + self.offset[k + 1], parameters[k + 2] + self.offset[k + 2]
            for j in range(z.size):
                t = self.steepness * (j / (z.size - 1) - (h + 0.5) / self.hidden)
                activation = tanh(w * t + b)
                z[j] += v * activation
                slopes[k, j] = self.size * activation
                slopes[k + 2, j] = v * (1 - activation * activation)
                slopes[k + 1, j] = t * slopes[k + 2, j]
        if self.is_exponential:
            for j in range(z.size):
                z[j] = exp(z[j])
        else:
            for j in range(z.size):
                z[j] = softplus(z[j])
        linear_residuals(self.matrix, z, self.target, residuals)
        return squared_norm(parameters)

    def linearise(self, parameters: Array, gram: Array, drift: Array) -> None:
        """Backward: J = (matrix ⊙ link′) ∂z/∂θ, with exp′ = exp, softplus′ = 1 − e^−softplus."""
        delta = np.empty(self.matrix.shape)
        rate = np.empty(self.values.size)
        for j in range(rate.size):
            value = self.values[j]
            rate[j] = value if self.is_exponential or value < 1e-8 else 1 - exp(-value)
        for i in range(len(delta)):
            for j in range(rate.size):
                delta[i, j] = self.matrix[i, j] * rate[j]
        np.dot(delta, self.slopes.T, self.jacobian)
        linearise_dense(self.jacobian, parameters, gram, drift)

    def move(self, parameters: Array, shrink: float, dual: Array, moved: Array) -> None:
        move_dense(self.jacobian, parameters, shrink, dual, moved)


fit_smooth = compiled_copy(minimise, "fit_smooth")


@dataclass(frozen=True)
class Mesh:
    """Nodes that are evenly spaced in the warped coordinate, and the problem on them."""

    nodes: Array
    envelope: Array  # of ρ, or of ρ/ω if it is odd
    matrix: Array
    target: Array
    odd: bool

    @classmethod
    def of(cls, problem: Problem, zoom: bool) -> "Mesh":
        table, found, omega = problem.table, problem.lines, problem.omega
        scale = math.hypot(found.scale(table), 0.1 * found.centre, 1e-3 * (omega[-1] - omega[0]))
        centre, detail = found.centre, 2 * scale
        if zoom:
            centre, detail = 0.0, 0.3 * math.hypot(found.centre, scale)
        ends = np.arcsinh((omega[[0, -1]] - centre) / detail)
        nodes = centre + detail * np.sinh(np.linspace(ends[0], ends[1], _NODES))
        nodes[[0, -1]] = omega[[0, -1]]
        away = np.maximum(nodes, 0.1 * nodes[1]) if table.odd else nodes
        shape = problem.shape(away) / (away if table.odd else 1)
        if problem.default_model is None:
            shape /= 1 + ((nodes - found.centre) / (2 * scale)) ** 2
            shape /= np.hypot(nodes, 0.5 * found.centre) if table.odd else 1
        shape *= found.total / np.trapezoid(shape * (nodes if table.odd else 1), nodes)
        return cls(nodes, shape, table.integrals(nodes) * shape, table.target, table.odd)

    def problem(self, prior: Prior) -> SmoothProblem:
        hidden = _HIDDEN if prior.is_network else 0
        basis = np.full((1, _NODES), 3.0)
        if not prior.is_network:
            waves = np.pi * np.arange(_COSINES)[:, None]
            spectrum = 1 / (1 + (waves * prior.length) ** 2 / 5)  # amplitudes of a Matérn 3/2 curve
            cosines = np.cos(waves * np.linspace(0, 1, _NODES))
            basis = prior.size * np.sqrt(2 / np.sum(spectrum**2)) * spectrum * cosines
        slopes = np.vstack([basis, np.empty((3 * hidden, _NODES))])
        jacobian = np.empty((len(self.target), len(slopes)))
        return SmoothProblem(
            self.matrix,
            self.target,
            prior.is_exponential,
            hidden,
            prior.size,
            1 / prior.length,
            slopes,
            np.zeros(len(slopes)),
            np.empty(_NODES),
            jacobian,
        )

    def fit(self, prior: Prior, rng: np.random.Generator) -> "FittedSmooth":
        problem = self.problem(prior)
        parameters = np.zeros(len(problem.offset))
        if problem.hidden:  # With all weights zero, no hidden unit has a gradient.
            parameters[1:] = (rng.normal(size=(problem.hidden, 3)) * [0.1, 1, 0.5]).ravel()
        minimum = fit_smooth(problem, parameters, len(self.target), 100, 0.03, True, math.inf)
        evidence = -math.inf if minimum.status == NOT_FINITE else -0.5 * sum(minimum[:3])
        return FittedSmooth(
            self,
            problem,
            parameters,
            minimum,
            evidence - (_NETWORK_COST if problem.hidden else _LIST_COST),
        )


@dataclass(frozen=True)
class FittedSmooth:
    """A smooth model at its best parameters; see `averaging.Fitted`."""

    mesh: Mesh
    problem: SmoothProblem
    parameters: Array
    minimum: Minimum
    log_evidence: float
    lines = 0

    @property
    def name(self) -> str:
        return "network" if self.problem.hidden else "smooth list"

    def refit(self, noise: Array, offset: Array) -> tuple[Sampler, Array, Minimum]:
        mesh, old = self.mesh, self.problem
        problem = old._replace(
            target=old.target + noise,
            offset=offset,
            slopes=old.slopes.copy(),
            values=old.values.copy(),
            jacobian=old.jacobian.copy(),
        )
        minimum = fit_smooth(
            problem, self.parameters - offset, len(noise), 40, REFIT_TOLERANCE, True, math.inf
        )
        sampler = partial(_sampled, mesh.nodes, mesh.envelope * problem.values, mesh.odd)
        return sampler, mesh.matrix @ problem.values, minimum


def _sampled(nodes: Array, values: Array, odd: bool, omega: Array, _: Array) -> Array:
    return np.interp(omega, nodes, values) * (omega if odd else 1)
