"""Fits a geometry directly to measured masses and decay constants."""

import contextlib
import numbers
import warnings
from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from adsdl.engine.arrays import Array, as_count
from adsdl.engine.blas import single_threaded_blas
from adsdl.engine.gauss_newton import CONVERGED, STATUS_NAMES
from adsdl.engine.warnings import FitWarning
from adsdl.holography.data.tower import Tower
from adsdl.holography.fit.misfit import Measurements
from adsdl.holography.fit.parametric_model import GeometryModel, ParametricModel
from adsdl.holography.fit.result import GeometryFit
from adsdl.holography.fit.search import Best, Search
from adsdl.holography.fit.smooth_model import SmoothModel

MAX_POINTS, MAX_FITTED_LEVEL = 200, 59

_RESTARTS = 6  # further starts of a formula whose first fit is doubtful
_DOUBTFUL = 0.1  # probability of that fit's cost
_IMPROBABLE = 1e-3
_ADVICE = "Check the spins, levels, units and errors."
_UNSEEN_LEVELS = 5  # above the fitted ones, that `z_max` leaves room for


def fit_geometry(
    *towers: Tower, model: GeometryModel | None = None, mass_floor: float = 1e-3, seed: int = 0
) -> GeometryFit:
    """The one Φ(z) and A(z) whose exact modes reproduce all the towers. See docs/geometry.md.

    Parameters
    ----------
    *towers
        One or several, of any spins.
    model
        A formula of your own. By default Φ and A are free smooth functions.
    mass_floor
        The least relative error of a mass. Also the relative error of any value that has none.
    seed
        Draws further starting points if a `model` fits poorly. The default fit draws none.

    Warns
    -----
    FitWarning
        If the geometry does not describe the towers.
    """
    data = _measurements(towers, mass_floor)
    seed = as_count("seed", seed, least=0)
    if model is not None and not isinstance(model, GeometryModel):
        raise ValueError(f"model must be an adsdl.GeometryModel or None, not {model!r}.")
    family = SmoothModel.for_towers(towers) if model is None else ParametricModel(model)
    with single_threaded_blas():
        search = Search(family, data)
        best = search.run(np.zeros(search.variances.shape[1]))
        if model is not None and chdtrc(len(data.values), best.cost) < _DOUBTFUL:
            best = _best_of_restarts(search, best, seed)
        covariance = best.evidence.covariance()
        unbounded = search.geometry(best.parameters)
        counts = data.counts().items()
        z_max = max(unbounded.extent(spin, count + _UNSEEN_LEVELS) for spin, count in counts)

    values, errors = {}, {}
    if isinstance(family, ParametricModel):
        values = family.values(best.parameters)
        errors = dict(
            zip(values, (family.widths * np.sqrt(np.diag(covariance))).tolist(), strict=True)
        )
    weights = best.evidence.weights
    log_evidence = best.evidence.log_total - float(np.log(np.sqrt(2 * np.pi) * data.errors).sum())
    fit = GeometryFit(
        towers=towers,
        geometry=family.geometry(best.parameters, z_max),
        fitted=best.fitted,
        log_evidence=log_evidence if best.status == CONVERGED else np.nan,
        parameters=values,
        parameter_errors=errors,
        scales={name: float(weights @ grid) for name, grid in search.scales.items()},
        linearised=family.linearised(best.parameters, z_max),
        coordinates=best.parameters,
        covariance=covariance,
        mass_floor=float(mass_floor),
        seed=seed,
        status=STATUS_NAMES[best.status],
        warnings=tuple(_complaints(towers, data, best, len(values))),
    )
    for text in fit.warnings:
        warnings.warn(text, FitWarning, stacklevel=2)
    return fit


def _measurements(towers: Sequence[Tower], mass_floor: float) -> Measurements:
    if not towers or not all(isinstance(tower, Tower) for tower in towers):
        raise ValueError(
            f"towers must be one or more adsdl.Tower, each its own argument, not {towers!r}; "
            "write fit_geometry(*towers) for a list."
        )
    if not isinstance(mass_floor, numbers.Real) or not 0 <= float(mass_floor) < 1:
        raise ValueError(f"mass_floor must be a fraction from 0 to below 1, not {mass_floor!r}.")
    data = Measurements.of(towers, float(mass_floor))
    if mass_floor == 0 and any(
        tower.errors is None or (tower.decay_constants is not None and tower.decay_errors is None)
        for tower in towers
    ):
        raise ValueError("mass_floor is 0 and a tower has no errors; give errors, or a floor.")
    as_count("the highest level", int(data.levels.max()), least=0, most=MAX_FITTED_LEVEL)
    as_count("the number of measured values", len(data.values), most=MAX_POINTS)
    return data


def _best_of_restarts(search: Search, best: Best, seed: int) -> Best:
    """A formula can have several minima. The first, from the prior's means, wins a tie."""
    for start in np.random.default_rng(seed).normal(size=(_RESTARTS, best.parameters.size)):
        # A draw from the prior need not be a geometry that can be solved.
        with contextlib.suppress(ValueError):
            rival = search.run(start)
            best = rival if rival.cost < best.cost - 0.1 else best
    return best


def _complaints(towers: Sequence[Tower], data: Measurements, best: Best, free: int) -> list[str]:
    """Why the fit should not be trusted. `free` counts a formula's parameters."""
    residuals, points = (best.fitted - data.values) / data.errors, len(data.values)

    def worst(sigmas: Array) -> str:
        first, *others = (i for i in np.argsort(-np.abs(sigmas))[:3])
        named = [first, *(i for i in others if abs(sigmas[i]) > 3)]
        return ", then ".join(f"{data.describe(i, towers)} at {abs(sigmas[i]):.1f}σ" for i in named)

    complaints = [] if free else _inversion(towers, data)
    if chdtrc(max(1, points - free), chi2 := residuals @ residuals) < _IMPROBABLE:
        cause = "no one smooth geometry was found, so the data may contradict each other"
        cause = f"χ² is {chi2:.4g} for {points} points: {'the model fails' if free else cause}"
        complaints.append(f"{cause}. The worst is {worst(residuals)}. {_ADVICE}")
    elif chdtrc(points, best.evidence.tension) < _IMPROBABLE:
        cause = "The data fit only with a geometry that the prior all but rules out"
        complaints.append(f"{cause}. The worst is {worst(best.evidence.surprises())}. {_ADVICE}")
    elif best.status != CONVERGED:
        complaints.append(
            f"The fit did not converge, so its errors are unreliable. The worst is "
            f"{worst(residuals)}. Try a larger mass_floor."
        )
    return complaints


def _inversion(towers: Sequence[Tower], data: Measurements) -> list[str]:
    """A complaint if a mass lies clearly below that of a lower spin, at its level or under.

    A free A can fit such masses, with a second well that no meson has.
    """
    sigmas = (data.values - data.values[:, None]) / np.hypot(data.errors, data.errors[:, None])
    should_be_lighter = (data.spins < data.spins[:, None]) & (data.levels <= data.levels[:, None])
    sigmas *= should_be_lighter & ~data.is_decay & ~data.is_decay[:, None]
    if sigmas.max() < 3:
        return []
    light, heavy = (data.describe(i, towers) for i in divmod(int(sigmas.argmax()), len(sigmas)))
    return [
        f"The towers contradict each other. The worst is {light} which lies below {heavy} "
        f"by {sigmas.max():.1f}σ despite its higher spin. {_ADVICE}"
    ]
