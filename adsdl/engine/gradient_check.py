"""Compares a hand-written derivative with central differences."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adsdl.engine.arrays import as_array, as_positive


def check_gradient(
    value_and_gradient: Callable[[Any], tuple[Any, Any]],
    parameters: ArrayLike,
    *,
    step: float = 1e-6,
) -> float:
    """The largest error of a gradient, relative to the gradient's largest entry.

    Parameters
    ----------
    value_and_gradient
        Maps a flat vector to a number and its gradient, or to a vector and its Jacobian.
    parameters
        Where to check. Each entry θ moves by ± `step` × max(1, |θ|).

    Returns
    -------
    float
        Below about 1e-6 for a correct derivative of a smooth function; infinite for NaN.
    """
    point = as_array("parameters", parameters)
    steps = as_positive("step", step) * np.maximum(1.0, np.abs(point))
    value, gradient = (np.array(part, dtype=float) for part in value_and_gradient(point.copy()))
    if gradient.shape != value.shape + point.shape:
        raise ValueError(
            f"value_and_gradient returned a gradient of shape {gradient.shape}; "
            f"it must have shape {value.shape + point.shape}."
        )

    def value_at(index: int, shift: float) -> Any:
        moved = point.copy()
        moved[index] += shift
        return np.array(value_and_gradient(moved)[0], dtype=float)

    differences = np.stack(
        [(value_at(i, h) - value_at(i, -h)) / (2 * h) for i, h in enumerate(steps)], axis=-1
    )
    error = np.abs(gradient - differences).max()
    if not np.isfinite(error):
        return np.inf
    return float(error and error / max(np.abs(gradient).max(), np.abs(differences).max()))
