"""Tells wrongly stated errors from a misfit, by the residuals of the best positive spectrum."""

import numpy as np
from scipy.special import chdtr, chdtrc

from adsdl.engine.arrays import Array
from adsdl.spectral.problem.equations import Equations
from adsdl.spectral.problem.line_fit import Survey

_UNLIKELY = 1e-4
_MEDIAN_SIZE = 0.6745  # of a unit Gaussian number
_BLOCK = 50  # residuals that fix a local noise level to 10%


def is_misfit(chi2: float, points: int) -> bool:
    """Whether χ² is too large for chance, and for errors that are merely a little small."""
    return chi2 > 1.5 * points and bool(chdtrc(points, chi2) < 10 * _UNLIKELY)


def noise_scale(found: Survey, equations: Equations) -> float:
    """The factor on the stated errors that the scatter demands, or 1 if it clearly demands none.

    Residuals that follow a pattern, or come from a few points, are not scatter.
    """
    order = np.argsort(equations.x, kind="stable")
    residuals = found.residuals.reshape(1 + equations.is_complex, -1)[:, order]
    count = equations.points - equations.whitening.empty_modes
    fitted = 2 * found.lines - 1
    freedom = count - fitted
    chi2 = float(np.sum(residuals**2))
    if freedom < 4 or chi2 == 0:
        return 1.0
    scale = float(np.sqrt(chi2 / freedom))
    if 0.6 < scale < 1.2 or min(chdtr(freedom, chi2), chdtrc(freedom, chi2)) > _UNLIKELY:
        return 1.0

    unit = residuals / np.sqrt(np.mean(residuals**2))
    # The fit itself removes the smooth part of the noise, which leaves neighbours anticorrelated.
    pattern = abs(np.sum(unit[:, 1:] * unit[:, :-1]) / unit.size + fitted / count)
    kurtosis = np.mean(unit**4)
    if scale < 1:
        is_scatter = pattern < max(0.3, 3 / count**0.5) and kurtosis < 12
        return min(1.0, scale * _worst_stretch(unit.ravel())) if is_scatter else 1.0
    is_scatter = (
        pattern < min(0.5, max(0.2, 3 / count**0.5))
        and kurtosis < max(4.5, min(6.0, 3 + 17 / count**0.5))
        and np.median(np.abs(unit)) > 0.6 * _MEDIAN_SIZE
    )
    return scale if is_scatter else 1.0


def _worst_stretch(unit: Array) -> float:
    """The noise of the noisiest stretch of points, where that is clearly above the rest."""
    blocks = np.array_split(unit, min(10, max(1, len(unit) // _BLOCK)))
    worst = max(float(np.sqrt(np.mean(block**2))) for block in blocks)
    return worst if worst > 1.35 else 1.0
