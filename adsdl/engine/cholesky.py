"""Cholesky factors of the small systems that Gauss-Newton solves, where LAPACK's call dominates."""

import math

from adsdl.engine.arrays import Array
from adsdl.engine.jit import ordered

_ROUNDING = 4e-16  # relative error of a Gram matrix's entries


@ordered
def factorise(gram: Array, scale: float, shift: float, factor: Array) -> float:
    """Lower-triangular L with L Lᵀ = scale × gram + shift × I. Returns ln det(L Lᵀ)."""
    log_determinant = 0.0
    for i in range(len(gram)):
        for j in range(i + 1):
            entry = scale * gram[i, j]
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = entry / factor[j, j]
            else:
                # What is left of a pivot may be rounding alone; it must not pass for information.
                pivot = abs(entry) + shift + _ROUNDING * scale * gram[i, i]
                factor[i, i] = math.sqrt(pivot)
                log_determinant += math.log(pivot)
    return log_determinant


@ordered
def solve(factor: Array, vector: Array) -> None:
    """vector ← (L Lᵀ)⁻¹ vector."""
    for i in range(len(vector)):
        entry = vector[i]
        for k in range(i):
            entry -= factor[i, k] * vector[k]
        vector[i] = entry / factor[i, i]
    for i in range(len(vector) - 1, -1, -1):
        entry = vector[i] / factor[i, i]
        vector[i] = entry
        for k in range(i):
            vector[k] -= factor[i, k] * entry
