"""Brings an approximate spectrum into agreement with precise data, and keeps it positive.

    ρ = ε ln(1 + e^(y/ε)),    y = y₀ + θ @ basis,    θ ~ N(0, 1).

The basis holds the approximation's own draws, and a random curve as wide as their band, for what
they all get wrong. ρ is y where that is positive, so the problem is nearly linear. Each step is
solved by an SVD, while the noise level falls from where the approximation fits.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit

from adsdl.engine.arrays import Array
from adsdl.engine.ensemble import checkpoint
from adsdl.engine.quadrature import trapezoid_weights
from adsdl.spectral.models.mixture.network.steps import matern_waves

import os
_E = lambda n, d: float(os.environ.get(n, d))
_WAVES = 160
_SOFT = _E("SOFT", 0.15)  # ε over the band's width
_STEPS = int(_E("STEPS", 70))


class Refined(NamedTuple):
    curves: Array  # the estimate, and then the draws
    level: float  # the factor on the errors at which it fits
    steps: int


def softened(y: Array, softness: Array) -> Array:
    """Forward: ρ = ε ln(1 + e^(y/ε))."""
    return softness * np.logaddexp(0, y / softness)


def softened_slope(y: Array, softness: Array) -> Array:
    """Backward: ∂ρ/∂y = 1 / (1 + e^(−y/ε))."""
    return expit(y / softness)


def refined(
    omega: Array, curves: Array, floor: Array, matrix: Array, target: Array, rng: np.random.Generator
) -> Refined:
    """From an estimate and its draws in `curves`, for χ² = |matrix @ ρ − target|².

    The random curve is nowhere narrower than `floor`.
    """
    deviations = curves[1:] - curves[0]
    spread = np.sqrt(np.mean(deviations**2, axis=0))
    width = np.hypot(gaussian_filter1d(spread, _E("BLUR", 4), mode="nearest"), floor)
    softness = _SOFT * width
    start = np.maximum(curves[0] / softness, _E("FL", 0.03))
    start = softness * (start + np.log(-np.expm1(-start)))
    own = deviations / len(deviations) ** 0.5
    waves = matern_waves(len(omega), min(_WAVES, len(omega)), _E("LEN", 0.03), _E("NU", 1.5)) * width

    rho = softened(start, softness)
    slopes = matrix * softened_slope(start, softness)
    size = _likeliest_size(slopes @ own.T, slopes @ waves.T, target - matrix @ rho)
    basis = np.vstack([own, size * waves])

    theta, y, misses = np.zeros(len(basis)), start, target - matrix @ rho
    level, steps = max(1.0, np.linalg.norm(misses) / 30), 0
    best = theta, y, level
    for steps in range(_STEPS):
        checkpoint()
        left, sizes, right = _svd((matrix * softened_slope(y, softness)) @ basis.T)
        along, pulls = right @ theta, misses @ left

        def step_at(level: float, pulls: Array) -> Array:
            return sizes * (pulls + sizes * along) / (sizes**2 + level**2) @ right - theta

        def cost(theta: Array, misses: Array) -> float:
            return float(theta @ theta + misses @ misses / level**2)

        step, before = step_at(level, pulls), cost(theta, misses)
        for share in (1, 0.4, 0.1, 0.02):
            trial = theta + share * step
            promised = pulls - share * sizes * (right @ step)
            for _ in range(4):
                trial_y = start + trial @ basis
                trial_misses = target - matrix @ softened(trial_y, softness)
                if cost(trial, trial_misses) < before:
                    break
                trial = trial + sizes / (sizes**2 + level**2) * (trial_misses @ left - promised) @ right
            else:
                continue
            break
        else:
            share, trial, trial_y, trial_misses = 0, theta, y, misses
        theta, y, misses = trial, trial_y, trial_misses
        chi2 = misses @ misses / level**2
        if os.environ.get("V"): print(steps, f"size {size:.2g} level {level:.1e} chi2 {chi2:.3g} prior {theta@theta:.3g} share {share}")
        if chi2 < 1.5 * len(target):
            best = theta, y, level
            if level == 1 and before - cost(theta, misses) < 2:
                break
            level = max(1.0, min(level, np.sqrt(chi2 / len(target)) * level) / _E("COOL", 4))
        elif share == 0:
            break

    theta, y, level = best
    slope = softened_slope(y, softness)
    _, sizes, right = _svd((matrix * slope) @ basis.T / level)
    kept = 1 / np.sqrt(1 + sizes**2)
    fresh = rng.standard_normal((len(own), len(waves)))
    thetas = np.hstack([np.eye(len(own)) * len(own) ** 0.5, fresh])
    thetas += (thetas @ right.T * (kept - 1)) @ right
    thetas *= max(1.0, np.sqrt(theta @ theta / np.sum(1 - kept**2)))
    rho = softened(y, softness)
    return Refined(np.vstack([rho, np.maximum(rho + thetas @ basis * slope, 0)]), level, steps)


def _svd(wide: Array) -> tuple[Array, Array, Array]:
    right, sizes, left = np.linalg.svd(wide.T, full_matrices=False)
    return left.T, sizes, right.T


def _likeliest_size(by_draws: Array, by_waves: Array, misses: Array) -> float:
    """The factor on the random curve that has the most evidence, in the linear model."""
    level = max(1.0, 1e-4 * np.linalg.norm(misses))  # Beyond this, positivity matters too much.

    def cost(size: float) -> float:
        stacked = np.vstack([by_draws.T, size * by_waves.T, level * np.eye(len(misses))])
        triangle = np.linalg.qr(stacked, mode="r")
        unit = np.linalg.solve(triangle.T, misses)
        return float(unit @ unit + 2 * np.log(np.abs(np.diag(triangle))).sum())

    return min(_E("SIZE", 0.5) * 2.0 ** np.arange(6), key=cost)
