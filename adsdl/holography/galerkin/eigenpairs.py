"""The lowest solutions of K x = m² M x, for dense and for sparse matrices."""

from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf, dsygvd, dsygvx

from adsdl.engine.arrays import Array
from adsdl.holography.galerkin.forms import Forms


def lowest_eigenpairs(forms: Forms, count: int, ceiling: float) -> tuple[Array, Array, int]:
    """The largest μ of M x = μ (K + shift M) x, largest first, and their x, with xᵀ M x = μ.

    In this inverted form, the huge levels of a tiny element cannot swamp the low ones. Also
    returns how many of the lowest `count` lie below the mass `ceiling`. A dense mesh with no
    ceiling gives every pair.
    """
    shift = _shift(forms)
    if not forms.mesh.dense:
        inverses, vectors = _sparse(forms.stiffness, forms.overlap, shift, count, ceiling)
        return inverses, vectors, len(inverses)
    kept = forms.mesh.size if ceiling == np.inf else min(count, forms.mesh.size)
    inverses, vectors = _dense(forms.stiffness + shift * forms.overlap, forms.overlap, kept)
    return inverses, vectors, min(count, int(np.count_nonzero(inverses > 1 / (ceiling**2 + shift))))


def _shift(forms: Forms) -> float:
    """A number that makes every m² + shift/2 positive, that of a tachyon too."""
    shift = (np.pi / float(forms.mesh.edges[-1])) ** 2
    if forms.potential is None:
        return shift
    while shift / 2 < -forms.potential.min():
        lifted = forms.stiffness + shift / 2 * forms.overlap
        if not (dpotrf(lifted)[1] if forms.mesh.dense else _negative_levels(lifted)):
            break
        shift *= 4
    return shift


def _dense(shifted: Array, overlap: Array, count: int) -> tuple[Array, Array]:
    size = len(overlap)
    if count == size:
        inverses, vectors, failed = dsygvd(overlap, shifted)
    else:
        inverses, vectors, *_, failed = dsygvx(
            overlap, shifted, range="I", il=size - count + 1, iu=size
        )
    if failed:
        raise np.linalg.LinAlgError("The background varies too fast for its mesh.")
    return inverses[:count][::-1], vectors.T[::-1].copy()


def _factors(matrix: Any) -> Any:
    from scipy.sparse.linalg import splu

    return splu(matrix.tocsc(), "NATURAL", diag_pivot_thresh=0.0)


def _negative_levels(matrix: Any) -> int:
    """By Sylvester's law, each gives one negative pivot."""
    return int(np.sum(_factors(matrix).U.diagonal() < 0))


def _sparse(
    stiffness: Any, overlap: Any, shift: float, count: int, ceiling: float
) -> tuple[Array, Array]:
    from scipy.sparse.linalg import LinearOperator, eigsh

    # Asking for none above the ceiling keeps Lanczos out of the continuum, where it would stall.
    if ceiling < np.inf:
        count = min(count, _negative_levels(stiffness - ceiling**2 * overlap))
    size, unit = overlap.shape[0], shift + (ceiling**2 if ceiling < np.inf else 0.0)
    if count == 0:
        return np.empty(0), np.empty((0, size))
    scaled = stiffness / unit  # ARPACK's tolerance assumes numbers near one
    inverse = LinearOperator(scaled.shape, _factors(scaled + shift / unit * overlap).solve)
    start = np.cos(np.arange(size) ** 2)
    squares, vectors = eigsh(scaled, count, overlap, -shift / unit, v0=start, OPinv=inverse)
    order = np.argsort(squares)
    inverses = 1 / (squares[order] * unit + shift)
    return inverses, (vectors[:, order] * np.sqrt(inverses)).T
