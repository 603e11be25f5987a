"""A slow, obvious solver that shares nothing with the library's: finite volumes, extrapolated.

The grid is z = z_max t², which keeps the second order at the singular end. `grid` lists the links
and the nodes in turn, and the field vanishes at z_max.
"""

import numpy as np
from scipy.linalg import eigh_tridiagonal, solve_banded

G5 = 2 * np.pi


def grid(z_max, points):
    """z, and the widths of links and of cells."""
    t = np.arange(1, 2 * points) / (2 * points)
    return z_max * t**2, 2 * z_max * t / points


def tridiagonal(b, widths, potential=0.0, free_start=False):
    """The symmetric matrix of −e^B (e^(−B) u′)′ + U u, with u(0) = 0 or no flux there."""
    at_nodes, at_links, cells, links = b[1::2], b[::2], widths[1::2], widths[::2]
    left = np.exp(at_nodes - at_links[:-1]) / links[:-1]
    right = np.exp(at_nodes - at_links[1:]) / links[1:]
    left[0] *= not free_start
    coupling = np.exp((at_nodes[1:] + at_nodes[:-1]) / 2 - at_links[1:-1]) / links[1:-1]
    return (left + right) / cells + potential, -coupling / np.sqrt(cells[1:] * cells[:-1])


def lowest(matrix, count, z_max, vectors):
    options = {"select": "i", "select_range": (0, count - 1), "tol": 1e-11 / z_max**2}
    return eigh_tridiagonal(*matrix, eigvals_only=not vectors, **options)


def levels_on_grid(background, z_max, count, points, decays=True, potential=None):
    """Masses and spin-1 decay constants from B(z) and U(z)."""
    z, widths = grid(z_max, points)
    b, bulk = background(z), 0.0 if potential is None else potential(z)[1::2]
    found = lowest(tridiagonal(b, widths, bulk), count, z_max, decays)
    if not decays:
        return np.sqrt(found), np.full(count, np.nan)
    squares, vectors = found
    # The flux at z = 0 is ∫ e^(−B) (m² − U) u dz, if none leaves at the far end.
    root = np.sqrt(widths[1::2]) * np.exp(-b[1::2] / 2)
    flux = squares * (root @ vectors) - (root * bulk) @ vectors
    return np.sqrt(squares), np.abs(flux) / (G5 * np.sqrt(squares))


def pion_on_grid(background, beta, z_max, count, points, coupling=True):
    """The pion's masses, then g_ρππ, from the vector's B(z) and β(z)."""
    z, widths = grid(z_max, points)
    b, bulk = background(z), beta(z)
    own = np.log(bulk) - b
    found = lowest(tridiagonal(own, widths, bulk[1::2], True), count, z_max, coupling)
    if not coupling:
        return np.append(np.sqrt(found), np.nan)
    squares, vectors = found
    y = vectors[:, 0] * np.exp(own[1::2] / 2) / np.sqrt(widths[1::2])
    rho = np.abs(lowest(tridiagonal(b, widths), 1, z_max, True)[1][:, 0])
    rho *= np.exp(b[1::2] / 2) / np.sqrt(widths[1::2])
    on_nodes = bulk[1::2] * vectors[:, 0] ** 2
    on_links = np.diff(y) ** 2 * np.exp(-own[2:-1:2]) / widths[2:-1:2]
    overlap = rho @ on_nodes + (rho[1:] + rho[:-1]) / 2 @ on_links
    return np.append(np.sqrt(squares), G5 * overlap / squares[0])


def pion_constant_on_grid(background, beta, z_max, points, cutoff=1e-7):
    """f_π from ∫ e^(−B) β J dz. On this grid the sum for ∫ dz/z is ln(z/z₁) + 2γ."""
    z, widths = grid(z_max, points)
    b, bulk = background(z), beta(z)[1::2]
    diagonal, beside = tridiagonal(b, widths, bulk)
    root = np.sqrt(widths[1::2]) * np.exp(-b[1::2] / 2)
    bands = [np.append(0, beside), diagonal, np.append(beside, 0)]
    source = root - solve_banded((1, 1), bands, bulk * root)
    logarithm = np.log(z[1] / cutoff) - 2 * np.euler_gamma
    return np.sqrt(root * bulk @ source + bulk[0] * z[1] * np.exp(-b[1]) * logarithm) / G5


def extrapolated(on_grid, points):
    """Richardson's extrapolation of a function of the number of points, to fourth order."""
    coarse, fine = (np.array(on_grid(n)) for n in (points, 2 * points))
    return (4 * fine - coarse) / 3


def extrapolated_levels(background, z_max, count, points=1000, decays=True, potential=None):
    return extrapolated(
        lambda n: levels_on_grid(background, z_max, count, n, decays, potential), points
    )


def reference_levels(geometry, spin, count, z_max=None):
    """Masses and decay constants from a geometry's public functions alone."""

    def background(z):
        return geometry.dilaton(z) - (2 * spin - 1) * geometry.warp(z)

    return extrapolated_levels(background, z_max or geometry.z_max, count, decays=spin == 1)


def reference_chiral(geometry, count, z_max, points=2000):
    """Likewise: the axial levels, the pion's masses with g_ρππ after them, and f_π."""

    def beta(z):
        return (G5 * geometry.condensate(z) * np.exp(geometry.warp(z))) ** 2

    b = geometry.background
    return (
        extrapolated_levels(b, z_max, count, points, potential=beta),
        extrapolated(lambda n: pion_on_grid(b, beta, z_max, count, n), points),
        extrapolated(lambda n: pion_constant_on_grid(b, beta, z_max, n), points),
    )
