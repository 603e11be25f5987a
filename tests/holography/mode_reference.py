"""A slow, obvious solver that shares nothing with the library's: finite volumes, extrapolated."""

import numpy as np
from scipy.linalg import eigh_tridiagonal


def levels_on_grid(background, z_max, count, points, decays=True):
    """Masses and spin-1 decay constants from B(z), with v = 0 at both ends. Second order.

    The grid is z = z_max t², which keeps that order at the singular end.
    """
    t = np.arange(1, 2 * points) / (2 * points)
    b = background(z_max * t**2)
    widths = 2 * z_max * t / points  # of cells and of links, in turn
    at_nodes, at_links = b[1::2], b[::2]
    cells, links = widths[1::2], widths[::2]
    left = np.exp(at_nodes - at_links[:-1]) / links[:-1]
    right = np.exp(at_nodes - at_links[1:]) / links[1:]
    coupling = np.exp((at_nodes[1:] + at_nodes[:-1]) / 2 - at_links[1:-1]) / links[1:-1]
    found = eigh_tridiagonal(
        (left + right) / cells,
        -coupling / np.sqrt(cells[1:] * cells[:-1]),
        eigvals_only=not decays,
        select="i",
        select_range=(0, count - 1),
        tol=1e-11 / z_max**2,
    )
    if not decays:
        return np.sqrt(found), np.full(count, np.nan)
    squares, vectors = found
    # The flux at z = 0 is m² ∫ e^(−B) v dz, if none leaves at the far end.
    flux = squares * (np.sqrt(cells) * np.exp(-at_nodes / 2) @ vectors)
    return np.sqrt(squares), np.abs(flux) / (2 * np.pi * np.sqrt(squares))


def extrapolated_levels(background, z_max, count, points=1000, decays=True):
    """Richardson's extrapolation of `levels_on_grid`, to fourth order."""
    coarse, fine = (
        np.array(levels_on_grid(background, z_max, count, n, decays)) for n in (points, 2 * points)
    )
    return (4 * fine - coarse) / 3


def reference_levels(geometry, spin, count, z_max=None):
    """Masses and decay constants from a geometry's public functions alone."""

    def background(z):
        return geometry.dilaton(z) - (2 * spin - 1) * geometry.warp(z)

    return extrapolated_levels(background, z_max or geometry.z_max, count, decays=spin == 1)
