"""Gauss-Newton on a geometry, in rounds: each lays out meshes, fits, and weighs the priors anew."""

from typing import NamedTuple

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.gauss_newton import CONVERGED, NOT_FINITE, OUT_OF_STEPS, LeastSquares, minimise
from adsdl.holography.evidence import Evidence, Prior
from adsdl.holography.geometry import Geometry
from adsdl.holography.misfit import Measurements, Misfit, dense_mesh, quick_mesh
from adsdl.holography.parametric_model import ParametricModel
from adsdl.holography.smooth_model import SmoothModel
from adsdl.holography.solver import Solution

_ROUNDS, _SETTLING_ROUNDS = 8, 2  # in all, and of those spent on the prior's scales
_STEPS, _TOLERANCE, _QUICK_TOLERANCE = 60, 1e-3, 0.05
_HOPELESS = 100.0  # χ² a point beyond which finer meshes would only cost time
_MESH_TOLERANCE = 1e-8  # for the solver's refinement; the levels come out far better
_AGREEMENT = 0.02  # in σ, between the levels on the fit's mesh and the converged ones


class Best(NamedTuple):
    """Where a search ended."""

    parameters: Array
    evidence: Evidence
    fitted: Array  # from the converged solver
    cost: float  # χ² and the prior's
    status: int


class Search:
    """Fits `model` to `data`, with the prior that the evidence favours."""

    def __init__(self, model: SmoothModel | ParametricModel, data: Measurements) -> None:
        self.model, self.data = model, data
        self.variances, self.log_weights, self.scales = model.priors()

    def run(self, start: Array) -> Best:
        """Search from `start`, in standard deviations of the prior."""
        prior = Prior(0 * start, np.sqrt(np.exp(self.log_weights) @ self.variances))
        parameters = prior.unscaled(start)
        quick = isinstance(self.model, SmoothModel)
        misfit = self._quick_misfit(parameters) if quick else self._solve(parameters)[1]
        for round_ in range(_ROUNDS):
            settling = quick and round_ < _SETTLING_ROUNDS
            tolerance = (10 if settling else 1) * _QUICK_TOLERANCE if quick else _TOLERANCE
            parameters, status = _descend(misfit, parameters, prior, tolerance, round_ == 0)
            residuals, jacobian = misfit.last_residuals, misfit.last_jacobian
            evidence = Evidence(jacobian, residuals, parameters, self.variances, self.log_weights)
            if settling:
                prior = evidence.equivalent_prior()
                if round_ == 0:
                    misfit = self._quick_misfit(parameters)
                continue
            fitted, misfit = self._solve(parameters)
            exact = (fitted - self.data.values) / self.data.errors
            # In a fit that fails by far, a share of its residuals is agreement enough.
            agreed = np.abs(exact - residuals).max() < _AGREEMENT + 1e-3 * np.abs(exact).max()
            hopeless = quick and residuals @ residuals > _HOPELESS * len(residuals)
            if hopeless or (agreed and (status == CONVERGED or not quick)):
                break
            quick = False
        cost = float(exact @ exact + np.sum(prior.scaled(parameters) ** 2))
        return Best(parameters, evidence, fitted, cost, status if agreed else OUT_OF_STEPS)

    def geometry(self, parameters: Array) -> Geometry:
        """With no time spent on finding a `z_max`, which limits nothing in an open space."""
        return self.model.geometry(parameters, np.finfo(float).max)

    def _quick_misfit(self, parameters: Array) -> Misfit:
        geometry = self.geometry(parameters)
        meshes = {spin: quick_mesh(geometry, spin, n) for spin, n in self.data.counts().items()}
        return Misfit(self.model, self.data, meshes, None)

    def _solve(self, parameters: Array) -> tuple[Array, Misfit]:
        """The converged value of each measurement, and the misfit on the meshes that gave them."""
        geometry, fitted, meshes = self.geometry(parameters), np.empty_like(self.data.values), {}
        for spin, count in self.data.counts().items():
            solution = geometry.solution(spin, count, _MESH_TOLERANCE)
            found = len(solution.levels.masses) if isinstance(solution, Solution) else 0
            if not isinstance(solution, Solution) or found < count:
                raise ValueError(
                    f"The model binds {found} level(s) of spin {spin}, and the towers need "
                    f"{count}; make it confine more strongly at the means of its priors."
                )
            here, at = self.data.picks(spin)
            fitted[here] = np.append(solution.levels.masses, solution.levels.decay_constants)[at]
            meshes[spin] = dense_mesh(solution)
        return fitted, Misfit(self.model, self.data, meshes, geometry.wall)


def _descend(
    misfit: Misfit, parameters: Array, prior: Prior, tolerance: float, anneal: bool
) -> tuple[Array, int]:
    """The engine's Gauss-Newton, on parameters scaled to a unit prior."""
    scaled = prior.scaled(parameters)
    problem = LeastSquares(
        lambda scaled: misfit.residuals(prior.unscaled(scaled)),
        lambda scaled: misfit.jacobian(prior.unscaled(scaled)) * prior.widths,
    )
    status = minimise(problem, scaled, len(misfit.data.values), _STEPS, tolerance, anneal).status
    if status == NOT_FINITE:
        raise ValueError("The model's levels or their derivatives are not finite; check the model.")
    return prior.unscaled(scaled), status
