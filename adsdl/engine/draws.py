"""Posterior draws in Laplace's approximation, for parameters with a unit Gaussian prior."""

from collections.abc import Callable

import numpy as np

from adsdl.engine.arrays import Array


def conditioned(
    prior: Array, seen: Array, gram: Array, pull: Callable[[Array], Array], rng: np.random.Generator
) -> Array:
    """δθ = ξ − Jᵀ (J Jᵀ + I)⁻¹ (J ξ + ε), for each row ξ of `prior` and unit noise ε.

    `seen` is J ξ, `gram` is J Jᵀ, and `pull` multiplies each row by Jᵀ.
    """
    misses = seen + rng.standard_normal(seen.shape)
    duals = np.linalg.solve(gram + np.eye(len(gram)), misses.T).T
    return prior - pull(np.array(duals, float, order="C"))
