"""Finds the templates of the atlas that come nearest to the data, and the size that suits each."""

import functools
from collections.abc import Collection
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adsdl.engine.arrays import Array
from adsdl.engine.quadrature import trapezoid_weights
from adsdl.spectral.atlas.table import load
from adsdl.spectral.atlas.templates import FERMI_LEVEL, FREE, POSITIVE, Template, mean_of, size_of
from adsdl.spectral.models.mixture.network.layer import Fit, Layer, Tables
from adsdl.spectral.models.mixture.network.unit import add_masses, sharpened
from adsdl.spectral.problem.problem import Problem

_BOTH_SIDES = 0.08 * np.sinh(np.linspace(-6.5, 6.5, 161))
_ONE_SIDE = 0.03 * np.sinh(np.linspace(0, 9, 112))

_MATCHES = 50  # 120 have 1% less error, and take 27% longer
_DISTORTION = 0.03  # as a share of the smooth fit's freedom; at 0.15 the error is 8% larger


class Match(NamedTuple):
    """A template at the weight and size that suit the data best, with its zero at `centre`."""

    name: str
    template: Template
    origin: int
    centre: float


@functools.cache
def _rastered(origin: int) -> tuple[NDArray[np.intp], Array, NDArray[np.float32]]:
    """The atlas's rows of one origin, a common grid, and their values on it."""
    atlas, grid = load(), _ONE_SIDE if origin == POSITIVE else _BOTH_SIDES
    rows = np.flatnonzero(atlas.origins == origin)
    knots = np.pad(np.cumsum(np.exp(atlas.log_gaps[rows]), axis=1), ((0, 0), (1, 0)))
    knots -= np.take_along_axis(knots, atlas.anchors[rows, None], 1)
    masses = np.zeros((len(rows), len(grid)))
    for places, values, mass in zip(knots, np.exp(atlas.log_values[rows]), masses, strict=True):
        add_masses(places, values, grid, mass)
    values = sharpened(masses, grid) / trapezoid_weights(grid)
    return rows, grid, np.where(values > 1e-12, values, 0).astype(np.float32).T.copy()


def screen(problem: Problem, tables: Tables, smooth: Fit, without: Collection[str]) -> list[Match]:
    """The best by χ², with the errors widened for what a small distortion can change.

    The distortions are those of the `smooth` fit, so one matrix product scores all templates.
    """
    layer = smooth.blueprint.evaluated(smooth.parameters)
    directions, sizes, _ = np.linalg.svd(layer.jacobian)
    whiten = directions / np.hypot(
        1, _DISTORTION * np.pad(sizes, (0, len(directions) - len(sizes)))
    )
    atlas, scored = load(), []
    for origin, centre, scales, sides in _placings(problem, layer):
        rows, grid, values = _rastered(origin)
        placed = list(product(scales, sides))
        columns = [tables.hat_integrals(centre + s * grid)[::side] @ whiten for s, side in placed]
        gains, heights = _matched(np.array(columns), values, tables.target @ whiten)
        gains[:, np.isin(atlas.classes[rows], list(without))] = 0
        best, gain = gains.argmax(axis=0), gains.max(axis=0)
        for index in np.argsort(-gain, kind="stable")[: min(_MATCHES, np.count_nonzero(gain))]:
            (scale, side), template = placed[best[index]], atlas.template(rows[index])
            template = template if side > 0 else template.mirrored()
            template = template.scaled(np.log(heights[best[index], index] * scale), np.log(scale))
            name = atlas.classes[rows[index]].replace("_", " ")
            scored.append((-gain[index], Match(name, template, origin, centre)))
    return [match for _, match in sorted(scored, key=lambda pair: pair[0])[:_MATCHES]]


def _placings(problem: Problem, smooth: Layer) -> list[tuple[int, float, Array, list[int]]]:
    """For each origin: where its zero lies, and which sizes and mirror images to try."""
    if smooth.over_omega:  # A continuum with no end can pull the centre far above the features.
        return [(POSITIVE, 0.0, problem.lines.centre * np.geomspace(0.08, 2.5, 24), [1])]
    omega, rho = smooth.knots[0, 1:-1], smooth.values[0, 1:-1]
    mean = mean_of(omega, rho)
    return [
        (origin, centre, size_of(omega - centre, rho) * np.geomspace(0.8, 1.25, 5), [1, -1])
        for origin, centre in ((FERMI_LEVEL, 0.0), (FREE, mean))
    ]


def _matched(columns: Array, values: NDArray[np.float32], target: Array) -> tuple[Array, Array]:
    """For each placing's `columns` and each template: by how much it lowers χ², at what height."""
    norms = np.abs(columns).max(axis=(1, 2))[:, None] + 1e-200
    columns = columns.transpose(0, 2, 1) / norms[..., None]
    columns[np.abs(columns) < 1e-18] = 0  # Subnormal products would be slow.
    seen = columns.reshape(-1, len(values)).astype(np.float32) @ values
    seen = seen.reshape(*columns.shape[:2], -1)
    overlaps = (target.astype(np.float32) @ seen).astype(float)
    heights = overlaps / (np.einsum("srt,srt->st", seen, seen) + 1e-35)
    return np.where(heights > 0, heights * overlaps, 0), heights / norms
