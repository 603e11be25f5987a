"""The solution J(Q, z) that a source at the boundary excites in a field of spin 1."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpbtrf, dpbtrs

from adsdl.engine.arrays import Array
from adsdl.holography.galerkin.forms import Forms


class Sources(NamedTuple):
    """J and DJ as rows, one for each Q², with the Cholesky factors of K + Q² M."""

    forms: Forms
    q2: Array
    factors: list[Array]
    rows: tuple[Array, Array]


def sources_forward(forms: Forms, q2: Array) -> Sources:
    """J = g + v at m² = −Q², where the taper g has J(0) = 1 and v is in the basis of the modes:

    (K + Q² M) v = −∫ e^(s−b) [Dφᵢ Dg + (U + Q²) φᵢ g] dz.
    """
    mesh = forms.mesh
    bands = np.zeros((2, mesh.degree + 1, mesh.size))
    for band, matrix in zip(bands, (forms.stiffness, forms.overlap), strict=True):
        for offset in range(min(mesh.degree + 1, mesh.size)):
            band[offset, : mesh.size - offset] = matrix.diagonal(offset)
    factors, failures = zip(*(dpbtrf(bands[0] + q * bands[1], lower=1) for q in q2), strict=True)
    if any(failures):
        raise np.linalg.LinAlgError("The background varies too fast for its mesh.")
    # The widest taper over which the weight stays near its first value leaves v the least to undo.
    calm = np.logical_and.accumulate(np.abs(mesh.corners(forms.b) - forms.b[0]) < 2)
    g, dg = forms.taper(float(mesh.edges[max(1, int(calm.sum()) - 1)]))
    v, dv = _solved(forms, list(factors), forms.plus_potential(q2) * g, dg[None])
    return Sources(forms, q2, list(factors), (g - v, dg - dv))


def sources_backward(sources: Sources, d_j: Array, d_slope: Array) -> tuple[Array, Array]:
    """The gradient of G = Σ (a J + c DJ) for rows a = `d_j` and c = `d_slope`, and ∂G/∂Q².

    With the adjoint (K + Q² M) y = Σ (a φᵢ + c Dφᵢ),

        δG = Σ [Dy DJ + (U + Q²) y J − (a J + c DJ)/2] δb − Σ y J (δU + δQ²).
    """
    return _through_solution(sources, sources.rows, d_j, d_slope)[:2]


def source_slope_forward(sources: Sources) -> tuple[Array, Array]:
    """The rows of ∂J/∂Q², which solves (K + Q² M) ∂J/∂Q² = −Σ φᵢ J."""
    j = sources.rows[0]
    return _solved(sources.forms, sources.factors, -j, 0 * j)


def source_slope_backward(sources: Sources, rows: tuple[Array, Array], d_row: Array) -> Array:
    """The gradient of Σ a ∂J/∂Q², for a = `d_row`: as for J, and through its right side Σ φᵢ J."""
    gradient, _, y = _through_solution(sources, rows, d_row, 0 * d_row)
    gradient[:, : y.shape[1]] += y * sources.rows[0] / 2
    return gradient + sources_backward(sources, -y, 0 * y)[0]


def _through_solution(
    sources: Sources, rows: tuple[Array, Array], d_row: Array, d_slope: Array
) -> tuple[Array, Array, Array]:
    """`sources_backward` for any `rows` that solve the equation, with the adjoint's row."""
    forms, (row, slope) = sources.forms, rows
    y, dy = _solved(forms, sources.factors, d_row, d_slope)
    crossed = y * row
    d_b = dy * slope + forms.plus_potential(sources.q2) * crossed
    d_b -= (d_row * row + d_slope * slope) / 2
    return forms.gradient(d_b, -crossed), -crossed.sum(axis=1), y


def _solved(forms: Forms, factors: list[Array], a: Array, c: Array) -> tuple[Array, Array]:
    """The rows of (K + Q² M)⁻¹ Σ (a φᵢ + c Dφᵢ), one for each Q²."""
    pairs = zip(factors, a @ forms.values.T + c @ forms.slopes.T, strict=True)
    solutions = np.array([dpbtrs(factor, side, lower=1)[0] for factor, side in pairs])
    return solutions @ forms.values, solutions @ forms.slopes
