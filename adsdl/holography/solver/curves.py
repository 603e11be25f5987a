"""Functions of z: a user's callable made safe for arrays, and the forms that can be saved."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike, NDArray

from adsdl.engine.arrays import Array
from adsdl.io.archive import storable

Function: TypeAlias = Callable[[Any], Any]
Excess: TypeAlias = Callable[[Array, Array, Array], Array]

_DEGREE = 17
# Chebyshev's extrema, drawn in a little because a function may be singular at an end.
_POINTS = -np.cos(np.pi * np.arange(_DEGREE + 1) / _DEGREE) * (1 - 1e-6)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_POINTS, _DEGREE)).T
_NARROWEST = 1e-9  # width of a piece, relative to its distance from z = 0
_MAX_HALVINGS = 60
_MAX_SCANS = 8

SCAN_STEP = 2e-4  # of z; a scan at this spacing costs about a tenth of a solve


@dataclass(frozen=True)
class UserFunction:
    """A user's function of z, which may take only scalars, or return only a constant.

    Where it fails arithmetically its value is NaN, since it is probed far beyond the modes.
    """

    name: str
    function: Function

    def __call__(self, z: ArrayLike) -> Any:
        z = np.asarray(z, dtype=float)
        with np.errstate(all="ignore"):
            try:
                values = np.asarray(self.function(z.flatten()))
            except (TypeError, ValueError, ArithmeticError, AttributeError, IndexError):
                values = np.empty(0)
            if values.shape != (z.size,):
                values = np.array([self._at(point) for point in z.ravel().tolist()])
        if values.dtype.kind == "c":
            values = np.where(values.imag == 0, values.real, np.nan)
        if values.size != z.size:
            raise ValueError(f"{self.name} must return one number for each z.")
        return values.astype(float).reshape(z.shape)[()]

    def _at(self, z: float) -> Any:
        try:
            return self.function(z)
        except (ArithmeticError, ValueError):
            return np.nan


@storable
@dataclass(frozen=True, eq=False)
class Series:
    """A Chebyshev series between each two `edges`, continued as a straight line past the last."""

    edges: Array
    coefficients: Array

    @classmethod
    def of(cls, function: Function, edges: Array) -> "Series":
        """`function` to 13 digits, or as near as 4,000 pieces come, starting from `edges`."""

        def roughness(left: Array, right: Array, series: Array) -> Array:
            size = np.maximum(1.0, np.abs(series).max(axis=1))
            return tail(series) / size * np.sqrt((right - left) / right) / 1e-13

        return cls(*subdivide(function, edges, roughness, 4000, scan=True))

    def __call__(self, z: ArrayLike) -> Any:
        z = np.asarray(z, dtype=float)
        piece, t = locate(self.edges, z)
        series = np.moveaxis(self.coefficients[piece], -1, 0)
        inside = chebyshev.chebval(2 * np.minimum(t, 1.0) - 1, series, tensor=False)
        end_slope = 2 * self.coefficients[-1] @ np.arange(len(series)) ** 2
        return inside + end_slope * np.maximum(t - 1, 0.0)


@storable
@dataclass(frozen=True)
class Quadratic:
    """κ²z²."""

    kappa: float

    def __call__(self, z: ArrayLike) -> Any:
        return (self.kappa * np.asarray(z, dtype=float)) ** 2


@storable
@dataclass(frozen=True)
class Warp:
    """A = −ln z + deformation(z)."""

    deformation: Function

    def __call__(self, z: ArrayLike) -> Any:
        with np.errstate(divide="ignore"):
            return self.deformation(z) - np.log(np.asarray(z, dtype=float))


@storable
@dataclass(frozen=True)
class Condensate:
    """χ = z^power shape(z) e^(−A). The fields feel only χ e^A, which this keeps exact at z → 0."""

    shape: Function
    warp: Function
    power: int = 0

    def warped(self, z: ArrayLike) -> Any:
        """χ e^A."""
        return np.asarray(z, dtype=float) ** self.power * self.shape(z)

    def __call__(self, z: ArrayLike) -> Any:
        return self.warped(z) * np.exp(-self.warp(z))


@storable
@dataclass(frozen=True)
class Constant:
    """The same `value` at every z."""

    value: float

    def __call__(self, z: ArrayLike) -> Any:
        return np.full(np.shape(z), self.value)[()]


@storable
@dataclass(frozen=True, eq=False)
class SlopeTable:
    """The Φ that, in pure AdS, has B′ = Φ′ + (2S−1)/z at the `knots`.

    Φ′ runs straight from knot to knot, starting from Φ′(0) = 0. Past the last knot B′ is constant.
    """

    knots: Array
    b_prime: Array
    spin: int

    def __call__(self, z: ArrayLike) -> Any:
        z, end, power = np.asarray(z, dtype=float), self.knots[-1], 2 * self.spin - 1
        knots = np.append(0.0, self.knots)
        slopes = np.append(0.0, self.b_prime - power / self.knots)
        totals = np.append(0.0, np.cumsum(np.diff(knots) * (slopes[1:] + slopes[:-1]) / 2))
        near, far = np.minimum(z, end), np.maximum(z, end)
        piece, _ = locate(knots, near)
        mean_slope = (slopes[piece] + np.interp(near, knots, slopes)) / 2
        beyond = self.b_prime[-1] * (far - end) - power * np.log(far / end)
        return totals[piece] + (near - knots[piece]) * mean_slope + beyond


def locate(edges: Array, z: Array) -> tuple[NDArray[np.intp], Array]:
    """The piece that holds each z, and the position in it from 0 to 1 (more, past the end)."""
    piece = np.clip(np.searchsorted(edges, z, side="right") - 1, 0, len(edges) - 2)
    return piece, (z - edges[piece]) / np.diff(edges)[piece]


def tail(series: Array) -> Array:
    """The size of the last terms of each Chebyshev series: about the error of cutting it there."""
    return np.abs(series[:, -3:]).max(axis=1)


def halve(edges: Array, chosen: NDArray[Any]) -> Array:
    """`edges` with the chosen pieces cut in two."""
    return np.union1d(edges, ((edges[:-1] + edges[1:]) / 2)[chosen])


def subdivide(
    function: Function, edges: Array, excess: Excess, most: int, scan: bool = False
) -> tuple[Array, Array]:
    """Halve pieces, worst first, until none has `excess(left, right, series)` above one.

    Stops at `most` pieces. Returns the edges and each piece's Chebyshev series of `function`.
    A piece's own points can step over a narrow feature; `scan` looks for those between them.
    """
    edges, series = _halved(function, edges, excess, most)
    for _ in range(_MAX_SCANS if scan else 0):
        if len(edges) > most or not (missed := _missed(function, edges, series)).size:
            break
        edges, series = _halved(function, np.union1d(edges, missed), excess, most)
    return edges, series


def _missed(function: Function, edges: Array, series: Array) -> Array:
    """The worst point of each piece whose series is far less good than its last terms claim."""
    left, widths = edges[:-1], np.diff(edges)
    # The count for a piece that starts at 0, halved as often as each piece's width allows.
    counts = np.ceil(2 ** np.ceil(np.log2(widths / edges[1:])) / SCAN_STEP).astype(int)
    allowed = 100 * tail(series) + 1e-11 * np.maximum(1.0, np.abs(series).max(axis=1))
    found = []
    for count in np.unique(counts):
        here, (t, polynomials) = counts == count, _scan_points(int(count))
        z = left[here, None] + widths[here, None] * t
        misses = np.abs(function(z) - series[here] @ polynomials)
        found.append(z[np.arange(len(z)), misses.argmax(1)][misses.max(1) > allowed[here]])
    return np.concatenate(found)


@functools.cache
def _scan_points(count: int) -> tuple[Array, Array]:
    t = (np.arange(count) + 0.5) / count
    return t, np.ascontiguousarray(chebyshev.chebvander(2 * t - 1, _DEGREE).T)


def _halved(function: Function, edges: Array, excess: Excess, most: int) -> tuple[Array, Array]:
    left, right = edges[:-1], edges[1:]
    series = _series(function, left, right)
    for _ in range(_MAX_HALVINGS):
        score = np.where(right - left > _NARROWEST * right, excess(left, right, series), 0.0)
        chosen = np.argsort(-score)[: max(0, min(np.count_nonzero(score > 1), most - len(left)))]
        if not chosen.size:
            break
        middle = (left[chosen] + right[chosen]) / 2
        halves = np.append(left[chosen], middle), np.append(middle, right[chosen])
        series = np.vstack([np.delete(series, chosen, axis=0), _series(function, *halves)])
        left = np.append(np.delete(left, chosen), halves[0])
        right = np.append(np.delete(right, chosen), halves[1])
    order = np.argsort(left)
    return np.append(left[order], edges[-1]), series[order]


def _series(function: Function, left: Array, right: Array) -> Array:
    return function(left[:, None] + (right - left)[:, None] * (_POINTS + 1) / 2) @ _TO_SERIES
