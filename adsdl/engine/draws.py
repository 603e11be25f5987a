"""Posterior draws: those of Laplace's approximation, and the covariance of any."""

from collections.abc import Callable

import numpy as np

from adsdl.engine.arrays import Array


def conditioned(
    prior: Array, seen: Array, gram: Array, pull: Callable[[Array], Array], rng: np.random.Generator
) -> Array:
    """δθ = ξ − Jᵀ (J Jᵀ + I)⁻¹ (J ξ + ε), for each row ξ of `prior` and unit noise ε.

    The prior is a unit Gaussian. `seen` is J ξ, `gram` is J Jᵀ, and `pull` applies Jᵀ to rows.
    """
    misses = seen + rng.standard_normal(seen.shape)
    duals = np.linalg.solve(gram + np.eye(len(gram)), misses.T).T
    return prior - pull(np.array(duals, float, order="C"))


def covariance_of_draws(deviations: Array, errors: Array) -> Array:
    """With these errors, and the correlations of the draws. Rare, far draws do not decide them."""
    clipped = np.clip(deviations / np.where(errors > 0, errors, 1), -3, 3)
    return with_errors(clipped.T @ clipped, errors)


def with_errors(covariance: Array, errors: Array) -> Array:
    """The same correlations, with other errors."""
    factors = errors / np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    return covariance * factors * factors[:, None]
