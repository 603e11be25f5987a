"""Finds the peaks that nearly every draw of a spectrum has, and measures them in each draw."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adsdl.engine.arrays import Array
from adsdl.engine.quadrature import is_top, trapezoid_weights
from adsdl.io.archive import storable
from adsdl.spectral.results.curve import Curve, standard_error

_REQUIRED = 0.9  # share of draws in which a peak must stand above the ground on both sides
_LIKELY = 0.6  # share in which a neighbour must, for its weight to be kept apart
_FLOOR = 0.1  # a valley's floor is this share of its depth
_CONTRAST = 0.85  # the ground counts as lower below this share of the peak's height
_LINE_POINTS = 4  # a peak that spans no more of the grid is a line
_WANDER = 0.1  # largest error of a line's position, relative to the gap below it
_ROUNDED = 2e-4  # of a peak's width: straight lines between knots place its top no better
_SIGNIFICANCE = 2.0  # least weight, in its own errors


@storable
@dataclass(frozen=True)
class Peak:
    """A maximum of ρ. `weight` is ∫ρ between the valleys on either side, or a line's own weight.

    `width` is the full width at half maximum. For a line, a state narrower than the grid, it is
    about the grid's spacing.
    """

    position: float
    position_error: float
    weight: float
    weight_error: float
    width: float
    width_error: float
    is_line: bool


def find_peaks(curve: Curve) -> tuple[Peak, ...]:
    """The peaks that the data require, by position. Those of a negative ρ have negative weights."""
    peaks = _maxima(curve.omega, curve.rho, curve.draws)
    if not curve.positive:
        dips = _maxima(curve.omega, -curve.rho, -curve.draws)
        peaks += tuple(replace(dip, weight=-dip.weight) for dip in dips)
    return tuple(sorted(peaks, key=lambda peak: peak.position))


def _maxima(omega: Array, rho: Array, draws: Array) -> tuple[Peak, ...]:
    rho, draws = np.maximum(rho, 0), np.maximum(draws, 0)
    tops = np.flatnonzero(is_top(rho)).tolist()
    valleys = [0, *(a + int(np.argmin(rho[a:b])) for a, b in pairwise(tops)), len(rho) - 1]

    # A valley wanders from draw to draw, so its depth is the least over its whole floor.
    floors = {0: draws[:, 0], len(rho) - 1: draws[:, -1]}
    for (left, right), valley in zip(pairwise(tops), valleys[1:-1], strict=True):
        is_low = rho[left:right] <= rho[valley] + _FLOOR * (
            min(rho[left], rho[right]) - rho[valley]
        )
        floors[valley] = draws[:, left:right][:, is_low].min(axis=1)

    def lower_share(top: Array, valley: int) -> float:
        return float(np.mean(floors[valley] < _CONTRAST * top))

    # Fill in the least certain valley until each that is left parts two likely peaks.
    summits = draws * is_top(draws)
    heights = [summits[:, a : b + 1].max(axis=1) for a, b in pairwise(valleys)]

    def certainty(index: int) -> float:
        less, more = sorted(
            lower_share(top, valleys[index + 1]) for top in heights[index : index + 2]
        )
        return min(less / _LIKELY, more / _REQUIRED)

    shares = [certainty(index) for index in range(len(heights) - 1)]
    while shares and min(shares) < 1:
        index = int(np.argmin(shares))
        heights[index : index + 2] = [np.maximum(heights[index], heights[index + 1])]
        del valleys[index + 1], shares[index]
        for neighbour in {max(index - 1, 0), index} & set(range(len(shares))):
            shares[neighbour] = certainty(neighbour)

    peaks: list[Peak] = []
    is_resolved = True  # so far: no weight has been passed over above a listed peak
    for (first, last), top in zip(pairwise(valleys), heights, strict=True):
        part = slice(first, last + 1)
        peak = _measured(omega[part], rho[part], draws[:, part])
        if not peak.weight > _SIGNIFICANCE * peak.weight_error:
            continue
        is_required = min(lower_share(top, first), lower_share(top, last)) >= _REQUIRED
        if peak.is_line and peaks:  # A line that wanders stands for all the states not resolved.
            gap = peak.position - peaks[-1].position
            is_required &= is_resolved and peak.position_error < _WANDER * gap
        if is_required:
            peaks.append(peak)
        elif peaks:
            is_resolved = False
    return tuple(peaks)


def sources_of(peaks: tuple[Peak, ...], omega: Array, plain: Array) -> list[str]:
    """What gives each peak. Each maximum of `plain`, a fit with no assumed shape, backs one."""
    sources = ["the prior"] * len(peaks)
    tops = np.flatnonzero(is_top(plain)) if peaks else np.empty(0, int)
    for top in tops[np.argsort(plain[tops])]:  # The highest has the last word.
        is_low = plain < plain[top] / 2
        low = omega[:top][is_low[:top]].max(initial=omega[0])
        high = omega[top:][is_low[top:]].min(initial=omega[-1])
        index = int(np.argmin([abs(peak.position - omega[top]) for peak in peaks]))
        peak = peaks[index]
        if low - peak.width / 2 <= peak.position <= high + peak.width / 2:
            is_narrower = bool(1.5 * peak.width < high - low)
            sources[index] = "the data" + "; its width from the prior" * is_narrower
    return sources


def _measured(omega: Array, rho: Array, draws: Array) -> Peak:
    """The highest peak between two valleys."""
    weights = trapezoid_weights(omega)
    rows, columns = np.arange(len(draws))[:, None], np.arange(len(omega))
    top = draws.argmax(axis=1)[:, None]
    half = draws[rows, top] / 2
    low = draws <= half
    left = np.where(low & (columns < top), columns, 0).max(axis=1, keepdims=True)
    right = np.where(low & (columns > top), columns, len(omega) - 1).min(axis=1, keepdims=True)

    def crossing(outside: NDArray[Any], inside: NDArray[Any]) -> Array:
        inside = np.clip(inside, 0, len(omega) - 1)
        rise = np.maximum(draws[rows, inside] - draws[rows, outside], 1e-300)
        share = np.clip(half - draws[rows, outside], 0, rise) / rise
        return omega[outside] + share * (omega[inside] - omega[outside])

    widths = crossing(right, right - 1) - crossing(left, left + 1)

    def centres(mass: Array) -> Array:
        return mass / np.maximum(mass.sum(axis=1, keepdims=True), 1e-300) @ omega

    weight = float(rho @ weights), _median_and_error(draws @ weights)[1]
    is_line = bool(np.median(right - left) <= _LINE_POINTS)
    if not is_line:  # the centre of the top fifth
        is_near = (columns >= left) & (columns <= right)
        positions = centres(np.maximum(draws - 1.6 * half, 0) * weights * is_near)
    else:  # The grid keeps a line's centre. Lines that the data cannot part count as one.
        middle, scatter = _median_and_error(omega[top])
        is_near = (np.abs(columns - top) <= 2) | (np.abs(omega - middle) <= 5 * scatter)
        positions = centres(draws * weights * is_near)
        # Its valleys may enclose part of a neighbour too; the data fix one of the two sums better.
        weight = min(
            weight, _median_and_error((draws * is_near) @ weights), key=lambda pair: pair[1]
        )
    position, error = _median_and_error(positions)
    error = float(np.hypot(error, _ROUNDED * np.median(widths) * (not is_line)))
    return Peak(position, error, *weight, *_median_and_error(widths), is_line)


def _median_and_error(values: Array) -> tuple[float, float]:
    median = float(np.median(values))
    return median, standard_error(values.ravel() - median)
