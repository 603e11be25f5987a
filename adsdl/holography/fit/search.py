"""Gauss-Newton on a geometry, in rounds: fit on fixed meshes, then check on converged ones."""

from typing import NamedTuple

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.gauss_newton import CONVERGED, NOT_FINITE, OUT_OF_STEPS, LeastSquares, minimise
from adsdl.holography.fit.evidence import Evidence, Prior
from adsdl.holography.fit.misfit import Measurements, Misfit, dense_mesh, quick_mesh
from adsdl.holography.fit.parametric_model import ParametricModel
from adsdl.holography.fit.smooth_model import SmoothModel
from adsdl.holography.galerkin import Mesh
from adsdl.holography.geometry.geometry import Geometry
from adsdl.holography.geometry.solver import Solution

_ROUNDS, _STEPS = 6, 60
_ROUGH_TOLERANCE, _QUICK_TOLERANCE, _TOLERANCE = 0.5, 0.05, 1e-3  # gains in χ² too small to go on
_ROUGH_ERROR = 1e-3  # relative
_HOPELESS = 100.0  # χ² a point beyond which finer meshes would only cost time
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
        self.model, self.data, self.is_smooth = model, data, isinstance(model, SmoothModel)
        self.variances, self.log_weights, self.scales = model.priors()
        # The levels come out to about 30 times the solver's tolerance, far inside their errors.
        self.mesh_tolerance = min(1e-8, 1e-5 * float((data.errors / data.values).min()))

    def run(self, start: Array) -> Best:
        """Search from `start`, in standard deviations of the prior."""
        prior = Prior(0 * start, np.sqrt(np.exp(self.log_weights) @ self.variances))
        parameters = prior.unscaled(start)
        if quick := self._suits_quick_mesh(parameters):
            try:
                parameters, prior, misfit = self._approach(parameters, prior)
            except ValueError:  # A formula wandered to where it no longer confines.
                quick = False
        if not quick:
            _, misfit = self._solve(parameters)
        for _ in range(_ROUNDS):
            tolerance = _QUICK_TOLERANCE if quick and self.is_smooth else _TOLERANCE
            parameters, status = _descend(misfit, parameters, prior, tolerance)
            residuals, evidence = misfit.last_residuals, self._weigh(misfit, parameters)
            fitted, misfit = self._solve(parameters)
            exact = (fitted - self.data.values) / self.data.errors
            # In a fit that fails by far, a share of its residuals is agreement enough.
            agreed = np.abs(exact - residuals).max() < _AGREEMENT + 1e-3 * np.abs(exact).max()
            hopeless = (
                quick and self.is_smooth and residuals @ residuals > _HOPELESS * len(residuals)
            )
            if hopeless or (agreed and (status == CONVERGED or not quick)):
                break
            quick = False
        cost = float(exact @ exact + np.sum(prior.scaled(parameters) ** 2))
        return Best(parameters, evidence, fitted, cost, status if agreed else OUT_OF_STEPS)

    def _suits_quick_mesh(self, parameters: Array) -> bool:
        """The smooth model does. A formula does if it confines, and a finer mesh agrees."""
        if self.is_smooth:
            return True
        geometry = self.geometry(parameters)
        try:
            meshes = {spin: quick_mesh(geometry, spin, n) for spin, n in self.data.counts().items()}
        except ValueError:
            return False
        finer = {
            spin: Mesh(mesh.edges, mesh.degree + 9, spin, dense=True)
            for spin, mesh in meshes.items()
        }
        coarse, fine = (
            Misfit(self.model, self.data, of, None).residuals(parameters) for of in (meshes, finer)
        )
        return bool(np.abs(coarse - fine).max() < _AGREEMENT)

    def _approach(self, parameters: Array, prior: Prior) -> tuple[Array, Prior, Misfit]:
        """Fit roughly on quick meshes, and let the evidence there choose the prior; twice.

        Tiny errors make a narrow, curved valley, which is quicker to follow when widened.
        """
        weights = np.minimum(1.0, self.data.errors / (_ROUGH_ERROR * self.data.values))
        for _ in range(2):
            misfit = self._quick_misfit(parameters)
            parameters, _ = _descend(misfit, parameters, prior, _ROUGH_TOLERANCE, weights)
            if self.is_smooth:
                prior = self._weigh(misfit, parameters).equivalent_prior()
        return parameters, prior, misfit

    def _weigh(self, misfit: Misfit, parameters: Array) -> Evidence:
        jacobian, residuals = misfit.last_jacobian, misfit.last_residuals
        return Evidence(jacobian, residuals, parameters, self.variances, self.log_weights)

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
            solution = geometry.solution(spin, count, self.mesh_tolerance)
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
    misfit: Misfit, parameters: Array, prior: Prior, tolerance: float, weights: Array | float = 1.0
) -> tuple[Array, int]:
    """The engine's Gauss-Newton, on weighted residuals and parameters scaled to a unit prior."""
    scaled, factors = prior.scaled(parameters), np.outer(weights, prior.widths)
    problem = LeastSquares(
        lambda scaled: misfit.residuals(prior.unscaled(scaled)) * weights,
        lambda scaled: misfit.jacobian(prior.unscaled(scaled)) * factors,
    )
    status = minimise(problem, scaled, len(misfit.data.values), _STEPS, tolerance, True).status
    if status == NOT_FINITE:
        raise ValueError("The model's levels or their derivatives are not finite; check the model.")
    return prior.unscaled(scaled), status
