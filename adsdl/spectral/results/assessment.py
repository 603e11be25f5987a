"""Compares a model's answer with the data, and makes the result with its notes and warnings."""

from collections.abc import Mapping

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.gauss_newton import NOT_FINITE, STATUS_NAMES
from adsdl.spectral.data.correlator import Correlator
from adsdl.spectral.problem.prepare import Prepared
from adsdl.spectral.problem.problem import Posterior
from adsdl.spectral.problem.scatter import is_misfit
from adsdl.spectral.results.spectrum import Spectrum


def assess(
    data: Correlator,
    grid: Array | None,
    prepared: Prepared,
    posterior: Posterior,
    seed: int,
    settings: Mapping[str, str],
) -> Spectrum:
    """The result on the user's `grid`, or on the chosen one."""
    inversion = prepared.inversion
    equations = inversion.equations
    whitened = inversion.table.basis @ posterior.fitted
    misses, moment_misses = np.split(equations.target - whitened, [equations.points])
    fitted = prepared.sign * equations.whitening.undo(whitened[: equations.points])
    if equations.is_complex:
        fitted = fitted[: len(data)] + 1j * fitted[len(data) :]
    residuals = misses * (np.nan if data.errors is None else prepared.sign * prepared.misfit)

    warnings = [] if data.errors is None else _misfit_warnings(residuals, prepared.misfit)
    for power, miss in zip(equations.moments, np.abs(moment_misses), strict=True):
        if miss > 5:
            warnings.append(f"The fit misses the stated moment {power} by {miss:.3g} errors.")

    omega = inversion.omega if grid is None else grid
    below = len(omega) - len(inversion.omega)  # points under omega_min
    curves = np.pad(np.vstack([posterior.rho, posterior.draws]), ((0, 0), (below, 0)))
    if below:  # The ramp up to the first point must add no weight.
        before, after = np.diff(omega[below - 1 : below + 2])
        curves[:, below] *= after / (before + after)
    return Spectrum(
        omega=omega,
        rho=curves[0],
        draws=curves[1:],
        data=data,
        kernel=equations.kernel,
        fitted=fitted,
        residuals=residuals,
        error_scale=prepared.error_scale,
        members=posterior.members,
        seed=seed,
        settings=settings,
        notes=(*data.notes, *prepared.notes, *_fit_notes(residuals, prepared, posterior)),
        warnings=tuple(warnings),
    )


def _misfit_warnings(residuals: Array, misfit: float) -> list[str]:
    chi2, points = float(residuals @ residuals), len(residuals)
    if misfit > 1:
        return [
            f"No positive spectrum fits these data: the best has χ²/N = {misfit**2:.3g}. Check "
            "the kernel, the units and range of x, the range of omega, the kind of samples and any "
            f"stated moments. The bands assume errors {misfit:.3g} times larger."
        ]
    if is_misfit(chi2, points):
        return [
            f"This fit does not describe the data (χ²/N = {chi2 / points:.3g}), though a positive "
            "spectrum can. Try another model or a finer grid."
        ]
    return []


def _fit_notes(residuals: Array, prepared: Prepared, posterior: Posterior) -> list[str]:
    notes = list(posterior.notes)
    if len(residuals) >= 20 and np.mean(residuals**2) < 0.1:
        notes.append(
            "The errors look too large. They were kept, since no plain scatter fixes their scale."
        )
    if max(posterior.members, key=lambda member: member.weight).name.count("line") > 1:
        notes.append(
            "A line above the lowest may absorb states that the data do not resolve; its "
            "errors leave that out."
        )
    statuses = [member.status for member in posterior.members]
    if failed := statuses.count(STATUS_NAMES[NOT_FINITE]):
        notes.append(f"{failed} of {len(statuses)} members met a NaN and were left out.")
    if prepared.is_too_narrow_for(posterior.rho):
        notes.append(
            "ρ is still large at the end of the chosen grid; the data do not fix it there."
        )
    return notes
