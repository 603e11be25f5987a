"""Gauss-Newton on a geometry, in rounds: fit on fixed meshes, then check on converged ones."""

from typing import NamedTuple

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.gauss_newton import CONVERGED, NOT_FINITE, OUT_OF_STEPS, LeastSquares, minimise
from adsdl.holography.fit.evidence import Evidence, Prior
from adsdl.holography.fit.measurements import Measurements
from adsdl.holography.fit.misfit import Misfit, converged_values
from adsdl.holography.fit.models.family import Family

_ROUNDS, _QUICK_ROUNDS, _STEPS = 8, 3, 60
_ROUGH_TOLERANCE, _QUICK_TOLERANCE, _TOLERANCE = 0.5, 0.05, 1e-3  # gains in χ² too small to go on
_ROUGH_ERROR = 1e-3  # relative
_HOPELESS = 100.0  # χ² a point beyond which finer meshes would only cost time
_AGREEMENT = 0.02  # in σ, between the values on the fit's mesh and the converged ones
_MISLED = 0.01  # a relative error of the quick meshes that may have led to a false minimum


class Best(NamedTuple):
    """Where a search ended."""

    parameters: Array
    evidence: Evidence
    fitted: Array  # on converged meshes
    cost: float  # χ² and the prior's
    status: int


class Search:
    """Fits a `family` to `data`, with the prior that the evidence favours.

    A `hasty` search tightens the errors in fewer steps, and more often ends in a false minimum.
    """

    def __init__(self, family: Family, data: Measurements, hasty: bool = False) -> None:
        self.family, self.data, self.hasty = family, data, hasty
        self.variances, self.log_weights, self.scales = family.priors()

    def run(self, start: Array) -> Best:
        """Search from `start`, in standard deviations of the prior."""
        prior = Prior(0 * start, np.sqrt(np.exp(self.log_weights) @ self.variances))
        parameters = prior.unscaled(start)
        try:
            return self.polish(*self._approach(parameters, prior), quick=True)
        except ValueError:  # It has kinks, or wandered to where it no longer confines.
            return self.polish(parameters, prior, Misfit(self.family, self.data, parameters))

    def _approach(self, parameters: Array, prior: Prior) -> tuple[Array, Prior, Misfit]:
        """Fit roughly on quick meshes. Free functions let the evidence there choose their prior.

        Tiny errors make a narrow, curved valley, which is quicker to follow when widened.
        """
        misfit = Misfit(self.family, self.data, parameters, quick=True)
        rough = self.data.loosened(_ROUGH_ERROR)
        rounds = 2 if self.family.is_free else int(self.data.finest < _ROUGH_ERROR / 2)
        for _ in range(rounds):
            parameters, _ = self._descend(misfit, rough, parameters, prior, _ROUGH_TOLERANCE)
            misfit = Misfit(self.family, self.data, parameters, quick=True)
            if len(self.variances) > 1:
                prior = self._weigh(misfit, parameters).equivalent_prior()
        return parameters, prior, misfit

    def polish(self, parameters: Array, prior: Prior, misfit: Misfit, quick: bool = False) -> Best:
        """Descend until the values of the descent agree with those on converged meshes.

        The errors of quick meshes hardly change over a short step, so they are first subtracted.
        """
        data, is_free = self.data, self.family.is_free
        for turn in range(_ROUNDS):
            tolerance = _QUICK_TOLERANCE if quick and is_free else _TOLERANCE
            parameters, status = self._descend(misfit, data, parameters, prior, tolerance)
            own, fitted = misfit.values(parameters), converged_values(self.family, data, parameters)
            residuals, shifts = data.whitening(fitted - data.values), data.whitening(fitted - own)
            # In a fit that fails by far, a share of its residuals is agreement enough.
            agreed = np.abs(shifts).max() < _AGREEMENT + 1e-3 * np.abs(residuals).max()
            hopeless = quick and is_free and np.mean(residuals**2 / _HOPELESS - shifts**2) > 1
            if hopeless or (agreed and (status == CONVERGED or not quick)):
                break
            misfit = Misfit(self.family, data, parameters, quick := quick and turn < _QUICK_ROUNDS)
            misfit.offsets = fitted - misfit.values(parameters)
            if not (np.abs(misfit.offsets) < _MISLED * np.abs(fitted) + data.errors).all():
                if not is_free:
                    raise ValueError("The quick meshes do not suit this formula.")
                misfit, quick = Misfit(self.family, data, parameters), False
        evidence = self._weigh(misfit, parameters)
        cost = float(residuals @ residuals + np.sum(prior.scaled(parameters) ** 2))
        return Best(parameters, evidence, fitted, cost, status if agreed else OUT_OF_STEPS)

    def _descend(
        self, misfit: Misfit, data: Measurements, parameters: Array, prior: Prior, tolerance: float
    ) -> tuple[Array, int]:
        """The engine's Gauss-Newton, on whitened residuals and parameters with a unit prior."""
        scaled, whitening = prior.scaled(parameters), data.whitening
        problem = LeastSquares(
            lambda scaled: whitening(misfit.values(prior.unscaled(scaled)) - data.values),
            lambda scaled: whitening(misfit.jacobian(prior.unscaled(scaled))) * prior.widths,
        )
        cooling = 1e-3 if self.hasty else 0.1
        found = minimise(
            problem, scaled, len(data.values), _STEPS, tolerance, True, cooling=cooling
        )
        if found.status == NOT_FINITE:
            raise misfit.failure()
        return prior.unscaled(scaled), found.status

    def _weigh(self, misfit: Misfit, parameters: Array) -> Evidence:
        misses, whitening = misfit.values(parameters) - self.data.values, self.data.whitening
        if not np.isfinite(misses).all():
            raise misfit.failure()
        jacobian = whitening(misfit.jacobian(parameters))
        return Evidence(jacobian, whitening(misses), parameters, self.variances, self.log_weights)
