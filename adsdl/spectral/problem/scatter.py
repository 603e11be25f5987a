"""Tells wrongly stated errors from a misfit, by the residuals of the best positive spectrum."""

import numpy as np
from scipy.special import chdtr, chdtrc

from adsdl.engine.arrays import Array

SCALED = "The data scatter by {:.3g} times their stated errors, which were scaled by that."

_UNLIKELY = 1e-4  # so that sound data are left alone
_NEAR_ENOUGH = (
    0.6,
    1.2,
)  # Errors a little large do no harm, nor do those 20% too small.
_BLOCK = 50  # residuals that fix a local noise level to 10%


def is_misfit(chi2: float, points: int) -> bool:
    """Whether χ² is too large for chance, and for errors that are merely a little small."""
    return chi2 > _NEAR_ENOUGH[1] ** 2 * points and bool(chdtrc(points, chi2) < 10 * _UNLIKELY)


def noise_scale(residuals: Array, fitted: int, empty: int) -> float:
    """The factor on the stated errors that the scatter demands, or 1 if it clearly demands none.

    The `residuals` are in order of x, after a fit of `fitted` numbers, with `empty` directions
    that have no noise. Those that follow a pattern, or come from a few points, are not scatter.
    """
    count, chi2 = len(residuals) - empty, float(residuals @ residuals)
    if (freedom := count - fitted) < 4 or chi2 == 0:
        return 1.0
    scale, chance = np.sqrt(chi2 / freedom), min(chdtr(freedom, chi2), chdtrc(freedom, chi2))
    if _NEAR_ENOUGH[0] < scale < _NEAR_ENOUGH[1] or chance > _UNLIKELY:
        return 1.0

    unit = residuals / np.sqrt(np.mean(residuals**2))
    # The fit itself removes the smooth part of the noise, which leaves neighbours anticorrelated.
    pattern = abs(unit[1:] @ unit[:-1] / len(unit) + fitted / count)
    # Gaussian noise has a kurtosis of 3. Rounded or unevenly noisy data reach 6, or about twice
    # that where the errors are a constant that is too large; a misfit of a few points, far more.
    is_even = np.mean(unit**4) < (6 if scale > 1 else 12)
    if pattern > np.clip(3 / count**0.5, 0.25, 0.5) or not is_even:
        return 1.0
    return float(scale if scale > 1 else min(1.0, scale * _worst_stretch(unit)))


def _worst_stretch(unit: Array) -> float:
    """The noise of the noisiest stretch of points, where that is 3.5σ above the rest."""
    blocks = np.array_split(unit, min(10, max(1, len(unit) // _BLOCK)))
    worst = max(float(np.sqrt(np.mean(block**2))) for block in blocks)
    return worst if worst > 1.35 else 1.0
