"""What one line or one complex pole adds to the data, under any kernel, and its derivative.

A pole at ξ = a − ib with residue A is f(ω) = −Im[A / (ω − ξ)] / π. The spectrum is f, or
f(ω) − f(−ω) if it is odd. For a real A that is a Lorentzian of weight A and half width b.
"""

from typing import Any

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from adsdl.engine.arrays import Array
from adsdl.spectral.problem.fine_table import ORDER, POINTS, TO_SERIES, WEIGHTS, FineTable

Complex = NDArray[np.complex128]

_BARYCENTRIC = (-1.0) ** np.arange(ORDER) * np.sqrt((1 - POINTS**2) * WEIGHTS)
_TO_SLOPES = np.vstack([chebyshev.chebder(TO_SERIES), np.zeros(ORDER)])
_NEAR = 2.5  # |t − 1| + |t + 1|; on this ellipse the plain Gauss rule is off by 2^(−2 ORDER)


def line_responses(table: FineTable, positions: Array) -> tuple[Array, Array]:
    """Forward: k(a), from the panel's series. Backward: k′(a)."""
    edges = table.edges
    panel = np.clip(np.searchsorted(edges, positions) - 1, 0, len(edges) - 2)
    rate = 2 / (edges[panel + 1] - edges[panel])
    t = np.clip((positions - edges[panel]) * rate - 1, -1, 1)
    terms = np.cos(np.arccos(t)[:, None] * np.arange(ORDER))
    columns = table.columns[:, ORDER * panel[:, None] + np.arange(ORDER)]
    values = np.einsum("rlj,lj->rl", columns, terms @ TO_SERIES)
    slopes = np.einsum("rlj,lj->rl", columns, terms @ _TO_SLOPES) * rate
    if table.equations.odd:
        return values / positions, (slopes - values / positions) / positions
    return values, slopes


def pole_responses(table: FineTable, poles: Complex) -> tuple[Complex, Complex]:
    """Forward: c(ξ), such that a residue A adds Re[A c] to the rows. Backward: c′(ξ).

    c = (i/π) C(ξ), with C = ∫ k / (ω − ξ) dω. For an odd spectrum the table holds ωk, and
    c = (i/π) [C(ξ) − C(−ξ)] / ξ.
    """
    rule, by_pole = _cauchy_rule(table, poles)
    if table.equations.odd:
        mirrored, by_mirrored = _cauchy_rule(table, -poles)
        rule = (rule - mirrored) / poles
        by_pole = (by_pole + by_mirrored - rule) / poles
    both = (table.columns @ np.hstack([rule, by_pole]).view(float)).view(complex) * (1j / np.pi)
    return both[:, : len(poles)], both[:, len(poles) :]


def _cauchy_rule(table: FineTable, poles: Complex) -> tuple[Complex, Complex]:
    """Weights v with ∫ p / (ω − ξ) dω = Σ_j v_j p(ω_j) for a polynomial p on each panel, and ∂v/∂ξ.

    Near ξ the Gauss rule misses p(ξ) R, where R is what it misses of ∫ dω / (ω − ξ). Barycentric
    weights b give p(ξ), so v_j = (w_j + b_j S) / (ω_j − ξ), with S = R / Σ_j b_j / (ω_j − ξ).
    """
    inverse = 1 / (table.nodes[:, None] - poles)
    rule = table.weights[:, None] * inverse
    by_pole = rule * inverse
    below, above = table.edges[:-1, None] - poles, table.edges[1:, None] - poles
    panel, pole = np.nonzero(np.abs(below) + np.abs(above) < _NEAR / 2 * (above - below).real)
    at: Any = ORDER * panel[:, None] + np.arange(ORDER), pole[:, None]
    near, below, above = inverse[at], below[panel, pole], above[panel, pole]
    shares = _BARYCENTRIC * near
    total = shares.sum(axis=1)
    size = (np.log(above / below) - rule[at].sum(axis=1)) / total
    slope = 1 / below - 1 / above - by_pole[at].sum(axis=1) - size * (shares * near).sum(axis=1)
    rule[at] += shares * size[:, None]
    by_pole[at] += shares * (size[:, None] * near + (slope / total)[:, None])
    return rule, by_pole
