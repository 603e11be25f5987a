"""How well one reconstruction matches its truth."""

import numpy as np

from adsdl.spectral.results.curve import Curve

SMEARING = (0.02, 0.05)  # widths, as shares of the largest ω


def coverage(curve, truth, level):
    """The share of the grid on which the band holds the truth, where that is 5% of its maximum."""
    low, high = curve.band(level)
    return float(np.mean(((low <= truth) & (truth <= high))[truth > 0.05 * truth.max()]))


def false_peaks(spectrum, truth):
    """How many listed peaks are left once each is paired with its own maximum of the truth."""
    inner = truth[1:-1]
    maxima = list(spectrum.omega[1:-1][(inner > truth[:-2]) & (inner >= truth[2:])])
    unpaired = 0
    for peak in spectrum.peaks:
        nearest = min(maxima, key=lambda top: abs(top - peak.position), default=np.inf)
        if abs(nearest - peak.position) < 3 * peak.position_error + peak.width / 2:
            maxima.remove(nearest)
        else:
            unpaired += 1
    return unpaired


def score(case, spectrum):
    """Named figures for one case."""
    figures = {
        "error": case.error(spectrum.rho),
        "pointwise 68": coverage(spectrum, case.truth, 0.68),
        "pointwise 95": coverage(spectrum, case.truth, 0.95),
        "peaks": len(spectrum.peaks),
        "false peaks": false_peaks(spectrum, case.truth),
        "warnings": len(spectrum.warnings),
    }
    for share in SMEARING:
        width = share * case.omega[-1]
        smeared = spectrum.smeared(width)
        truth = Curve(case.omega, case.truth, case.truth[None]).smeared(width).rho
        for level in (68, 95):
            figures[f"smeared {share} {level}"] = coverage(smeared, truth, level / 100)
    return figures
