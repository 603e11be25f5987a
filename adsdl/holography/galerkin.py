"""The equation of motion as a matrix eigenproblem, and the derivatives of its levels.

A mode obeys (e^(−B) v′)′ + m² e^(−B) v = 0, so m² is a stationary value of

    ∫ e^(−B) v′² dz / ∫ e^(−B) v² dz,    with    B = b + (2S−1) ln z.

v spans many decades, so write v = z^(S−½) e^(s/2) φ, where the guide s is any continuous function
near b. With Dφ = φ′ + [(S−½)/z + s′/2] φ the quotient becomes

    ∫ e^(s−b) (Dφ)² dz / ∫ e^(s−b) φ² dz.

φ is a polynomial on each element of a mesh, times z^(S+½) on the first. The background b enters
only as a weight at the quadrature nodes: it is never differentiated, and may have kinks.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dsygvd, dsygvx
from scipy.special import eval_jacobi, roots_legendre

from adsdl.engine.arrays import Array

G5 = 2 * np.pi  # the five-dimensional gauge coupling, for three colours

_DENSE_SIZE = 420  # above this many unknowns, sparse matrices are faster


def shapes(t: Array, degree: int, spin: int | None = None) -> tuple[Array, Array]:
    """An element's functions on 0 < t < 1 and their slopes: left corner, bubbles, right corner.

    The slopes of the bubbles are orthogonal. With `spin`, this is the element at z = 0.
    """
    t, k = t[:, None], np.arange(degree - 1)
    x, one = 2 * t - 1, np.ones_like(t)
    if spin is None:
        values = [1 - t, t * (1 - t) * eval_jacobi(k, 1, 1, x), t]
        return np.hstack(values), np.hstack([-one, -(k + 1) * eval_jacobi(k + 1, 0, 0, x), one])
    power = spin + 0.5
    factor = np.hstack([0 * t, (1 - t) * eval_jacobi(k, 1, 2 * spin, x), one])
    slope = np.hstack([0 * t, -(k + 1) * eval_jacobi(k, 0, 2 * spin + 1, x), 0 * t])
    return t**power * factor, t ** (power - 1) * (power * factor + t * slope)


@functools.lru_cache(maxsize=128)
def _quadrature(degree: int, points: int, spin: int | None) -> tuple[Array, ...]:
    x, weights = roots_legendre(points)
    return (x + 1) / 2, weights / 2, *shapes((x + 1) / 2, degree, spin)


@functools.lru_cache(maxsize=32)
def _differentiation(points: int) -> Array:
    """Takes a polynomial's values at the nodes on 0 < t < 1 to its slopes there."""
    x, weights = roots_legendre(points)
    barycentric = (-1.0) ** np.arange(points) * np.sqrt((1 - x**2) * weights)
    matrix = 2 * barycentric / barycentric[:, None] / (x[:, None] - x + np.eye(points))
    return matrix - np.diag(matrix.sum(axis=1))


class Mesh:
    """The basis of one spin on the elements between `edges`, tabulated at the nodes `z`.

    `values` and `slopes` take coefficients to φ and to φ′ + (S−½) φ/z. The modes vanish at the
    last edge if `dirichlet`, and have v′ = 0 there otherwise.
    """

    def __init__(
        self, edges: Array, degree: int, spin: int, dirichlet: bool = True, *, dense: bool = False
    ) -> None:
        self.edges, self.degree, self.spin, self.dirichlet = edges, degree, spin, dirichlet
        elements, points = len(edges) - 1, degree + spin + 5
        self.size = elements * degree - dirichlet
        t, weights, *inner = _quadrature(degree, points, None)
        widths = np.diff(edges)[:, None]
        z = edges[:-1, None] + widths * t
        self.z, self.weights = z.ravel(), (widths * weights).ravel()

        values, slopes = blocks = np.repeat(np.array(inner)[:, None], elements, axis=1)
        values[0], slopes[0] = _quadrature(degree, points, spin)[2:]
        slopes[:] = slopes / widths[..., None] + (spin - 0.5) / z[..., None] * values
        # Neighbours share a corner. The corner at z = 0 is no unknown, hence the offset of one.
        self.unknowns = degree * np.arange(elements)[:, None] + np.arange(-1, degree)
        self.dense = dense or self.size <= _DENSE_SIZE
        self.values, self.slopes = (self._join(block) for block in blocks)

    def _join(self, blocks: Array) -> Any:
        """One matrix, unknowns by nodes, from each element's own."""
        elements, points, width = blocks.shape
        columns = np.repeat(self.unknowns + 1, points, axis=0)
        shape = (elements * points, elements * self.degree + 1)
        if self.dense:
            matrix = np.zeros(shape)
            np.put_along_axis(matrix, columns, blocks.reshape(-1, width), axis=1)
            return np.ascontiguousarray(matrix.T[1 : self.size + 1])
        from scipy.sparse import csr_array

        starts = np.arange(0, blocks.size + 1, width)
        return csr_array((blocks.ravel(), columns.ravel(), starts), shape).T[1 : self.size + 1]

    def by_element(self, levels: "Levels") -> Array:
        """The normalised modes' coefficients, as (levels, elements, shapes)."""
        count = len(levels.masses)
        lowest = levels.vectors[:count] / np.sqrt(levels.inverses[:count, None])
        return np.hstack([lowest, np.zeros((count, 1))])[:, self.unknowns]  # fixed corners are zero

    def corners(self, b: Array) -> Array:
        """b at the edges, roughly: the mean of the nearest nodes."""
        b = b.reshape(len(self.edges) - 1, -1)
        return (np.append(b[:, 0], b[-1, -1]) + np.append(b[0, 0], b[:, -1])) / 2

    def guide(self, b: Array) -> tuple[Array, Array]:
        """s and s′ at the nodes: b itself on a lone element, else chords between the `corners`."""
        if len(self.edges) == 2:
            return b, _differentiation(b.size) @ b / self.edges[1]
        corners = self.corners(b)
        slopes = np.diff(corners) / np.diff(self.edges)
        return np.interp(self.z, self.edges, corners), np.repeat(slopes, b.size // slopes.size)


class Levels(NamedTuple):
    """The lowest levels on a mesh, with what the backward pass needs.

    Functions are rows over the nodes, times √(w e^(s−b)), so that a dot product is an integral.
    """

    masses: Array
    decay_constants: Array  # NaN unless S = 1
    fluxes: Array  # F, with the eigenvector's arbitrary sign
    vectors: Array  # coefficients x of every eigenvector found
    inverses: Array  # xᵀ M x = 1 / (m² + a shift) for each of those
    basis: tuple[Any, Any]  # coefficients to φ, and to Dφ
    modes: tuple[Array, Array]  # φ and Dφ
    probe: tuple[Array, Array]  # g and Dg


def levels_forward(mesh: Mesh, b: Array, count: int, ceiling: float = np.inf) -> Levels:
    """The lowest `count` levels, or as many as lie below the mass `ceiling`.

    They solve K x = m² M x, with K = ∫ e^(s−b) Dφᵢ Dφⱼ dz and M = ∫ e^(s−b) φᵢ φⱼ dz.

    The decay constant is f = F / (g₅ m), with F = e^(−B) v′ at z = 0. Multiplying the equation of
    motion by a χ that falls from 1 to 0 turns that limit into an integral, which converges as fast
    as the masses do. With g = z^(½−S) e^(−s/2) χ,

        F = ∫ e^(s−b) (m² φ g − Dφ Dg) dz.
    """
    guide, guide_slope = mesh.guide(b)
    root = np.sqrt(mesh.weights * np.exp(guide - b))
    values = mesh.values * root
    slopes = mesh.slopes * root + values * (guide_slope / 2)
    stiffness, overlap = slopes @ slopes.T, values @ values.T
    shift = (np.pi / float(mesh.edges[-1])) ** 2
    if mesh.dense:
        kept = mesh.size if ceiling == np.inf else min(count, mesh.size)
        inverses, vectors = _dense_eigenpairs(stiffness, overlap, shift, kept)
        count = min(count, int(np.count_nonzero(inverses > 1 / (ceiling**2 + shift))))
    else:
        inverses, vectors = _sparse_eigenpairs(stiffness, overlap, shift, count, ceiling)
        count = len(inverses)
    lowest = vectors[:count] / np.sqrt(inverses[:count, None])
    phi, slope = lowest @ values, lowest @ slopes
    # The quotient again, as sums of squares: its error is the square of the vector's.
    masses = np.sqrt(np.vecdot(slope, slope) / np.vecdot(phi, phi))

    if mesh.spin == 1 and count:
        probe = _probe(mesh, b, float(masses[-1]))
        fluxes = masses**2 * (phi @ probe[0]) - slope @ probe[1]
    else:
        probe, fluxes = (b[:0], b[:0]), masses * np.nan
    constants = np.abs(fluxes) / (G5 * masses)
    return Levels(
        masses, constants, fluxes, vectors, inverses, (values, slopes), (phi, slope), probe
    )


def masses_backward(levels: Levels) -> Array:
    """∂m/∂b, levels by nodes. A stationary quotient does not feel the change of its vector:

    δm² = ∫ e^(s−b) [m² φ² − (Dφ)²] δb dz.
    """
    phi, slope = levels.modes
    masses = levels.masses[:, None]
    return masses / 2 * phi**2 - slope**2 / (2 * masses)


def decay_constants_backward(levels: Levels) -> Array:
    """∂f/∂b, levels by nodes. It needs every eigenvector: a dense mesh, and no ceiling.

    F does feel the change of its vector. First-order perturbation theory gives that as a sum over
    all other levels k, which is taken once, in the adjoint y = Σ φₖ F[φₖ] / (m² − mₖ²):

        δF = δm² ∫ e^(s−b) φ g dz − ∫ e^(s−b) [m² φ (g − y) − Dφ (Dg − Dy) − F φ²/2] δb dz.
    """
    masses, constants, fluxes, vectors, inverses, (values, slopes), (phi, slope), (g, dg) = levels
    squares = masses[:, None] ** 2
    gaps = inverses / inverses[: len(masses), None] - 1  # xₖᵀ (m² M − K) xₖ
    gaps.ravel()[:: len(inverses) + 1] = np.inf  # leaves out k = n
    adjoint = ((squares * (values @ g) - slopes @ dg) @ vectors.T / gaps) @ vectors
    d_flux = slope * (dg - adjoint @ slopes) + phi * (
        fluxes[:, None] / 2 * phi - squares * (g - adjoint @ values)
    )
    # δf/f = δF/F − δm/m, whichever sign the eigenvector came with.
    scale = constants / fluxes
    through_mass = 2 * scale * masses * (phi @ g) - constants / masses
    return scale[:, None] * d_flux + through_mass[:, None] * masses_backward(levels)


def _probe(mesh: Mesh, b: Array, mass: float) -> tuple[Array, Array]:
    """g and Dg for χ = (1 − z²/r²)², where r is an edge near the boundary."""
    reach = float(mesh.edges[mesh.edges[:-1].searchsorted(1 / mass)])
    inside = np.maximum(0.0, 1 - (mesh.z / reach) ** 2)
    root = inside * np.sqrt(mesh.weights / mesh.z) * np.exp(-0.5 * b * (inside > 0))
    return root * inside, root * mesh.z * (-4 / reach**2)


def _dense_eigenpairs(
    stiffness: Array, overlap: Array, shift: float, count: int
) -> tuple[Array, Array]:
    """The `count` largest μ of M x = μ (K + shift M) x, largest first, with xᵀ M x = μ.

    In this inverted form, the huge levels of a tiny element cannot swamp the low ones.
    """
    size, shifted = len(overlap), stiffness + shift * overlap
    if count == size:
        inverses, vectors, failed = dsygvd(overlap, shifted)
    else:
        inverses, vectors, *_, failed = dsygvx(
            overlap, shifted, range="I", il=size - count + 1, iu=size
        )
    if failed:
        raise np.linalg.LinAlgError("The background varies too fast for its mesh.")
    return inverses[:count][::-1], vectors.T[::-1].copy()


def _sparse_eigenpairs(
    stiffness: Any, overlap: Any, shift: float, count: int, ceiling: float
) -> tuple[Array, Array]:
    """As `_dense_eigenpairs`, for the few levels wanted of a large sparse problem."""
    from scipy.sparse.linalg import LinearOperator, eigsh, splu

    def factors(matrix: Any) -> Any:
        return splu(matrix.tocsc(), "NATURAL", diag_pivot_thresh=0.0)

    # Sylvester's law: each level below the ceiling gives one negative pivot. Asking for no more
    # keeps Lanczos out of the continuum, where it would not converge.
    count = min(count, int(np.sum(factors(stiffness - ceiling**2 * overlap).U.diagonal() < 0)))
    size = overlap.shape[0]
    if count == 0:
        return np.empty(0), np.empty((0, size))
    scaled = stiffness / ceiling**2  # ARPACK's tolerance assumes numbers near one
    inverse = LinearOperator(scaled.shape, factors(scaled + shift / ceiling**2 * overlap).solve)
    start = np.cos(np.arange(size) ** 2)
    squares, vectors = eigsh(scaled, count, overlap, -shift / ceiling**2, v0=start, OPinv=inverse)
    order = np.argsort(squares)
    inverses = 1 / (squares[order] * ceiling**2 + shift)
    return inverses, (vectors[:, order] * np.sqrt(inverses)).T
