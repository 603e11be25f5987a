"""Cholesky factors of the small systems that Gauss-Newton solves, where LAPACK's call dominates."""

import math

from adsdl.engine.arrays import Array
from adsdl.engine.jit import ordered

_ROUNDING = 4e-16  # relative error of a Gram matrix's entries


@ordered
def factorise(gram: Array, scale: float, shift: float, factor: Array) -> float:
    """Upper-triangular U with Uᵀ U = scale × gram + shift × I. Returns ln det(Uᵀ U).

    Each row takes whole rows above it away, four at a time, which vectorises with no reordering.
    """
    log_determinant = 0.0
    for i in range(len(gram)):
        row = factor[i, i:]
        for j in range(row.size):
            row[j] = scale * gram[i + j, i]
        for k in range(0, i - i % 4, 4):
            a, b, c, d = factor[k, i:], factor[k + 1, i:], factor[k + 2, i:], factor[k + 3, i:]
            p, q, r, s = a[0], b[0], c[0], d[0]
            for j in range(row.size):
                row[j] = row[j] - p * a[j] - q * b[j] - r * c[j] - s * d[j]
        for k in range(i - i % 4, i):
            a, p = factor[k, i:], factor[k, i]
            for j in range(row.size):
                row[j] -= p * a[j]
        # What is left of a pivot may be rounding alone; it must not pass for information.
        pivot = abs(row[0]) + shift + _ROUNDING * scale * gram[i, i]
        log_determinant += math.log(pivot)
        root = math.sqrt(pivot)
        for j in range(row.size):
            row[j] /= root
        row[0] = root
    return log_determinant


@ordered
def solve(factor: Array, vector: Array) -> None:
    """vector ← (Uᵀ U)⁻¹ vector."""
    for i in range(len(vector)):
        entry = vector[i] = vector[i] / factor[i, i]
        row, rest = factor[i, i + 1 :], vector[i + 1 :]
        for k in range(rest.size):
            rest[k] -= row[k] * entry
    for i in range(len(vector) - 1, -1, -1):
        entry = vector[i]
        for k in range(len(vector) - 1, i, -1):
            entry -= factor[i, k] * vector[k]
        vector[i] = entry / factor[i, i]
