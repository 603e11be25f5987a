"""A tower's prior, as a map from unit Gaussians θ to a table with a row for each level:

    gap below it | its strength in each correlator | its overlap with each operator | 1

There are always more levels than the data resolve, so that none has to stand for all above it.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.engine.elementwise import exp
from adsdl.engine.jit import ordered, portable

SHARED = 2  # the first rows of θ, which scale a whole column and tilt it
# In ln units: common, tilt, spread and skew. Moving any by a third changes the misses on mock
# towers by under 10%. Tighter gaps give smaller misses, but errors that fail on uneven towers.
_GAP, _GROUND_SPREAD = (1.0, 0.35, 0.45, 0.1), 0.7
_LONE = 2.5, 1.0, 1.0, 0.1  # the strength of a positive correlator
_STRENGTH, _OVERLAP = (2.5, 1.0, 0.5, 0.6), (0.3, 0.3, 0.0, 0.0)  # where the overlaps vary too
# The top levels each stand for several, so they lie further apart and are stronger.
_COARSE_LEVELS, _COARSENING = 5, 0.25
_GRID = np.sinh(np.linspace(-4, 4, 801))


class Prior(NamedTuple):
    """With trend = mean + θ_0c common + θ_1c tilt, an entry of the table is

    e^(trend + spread × tail(θ_nc)) in the first `logs` columns, and θ_nc e^trend in the others.
    """

    mean: Array  # (towers, levels, columns)
    common: Array  # (levels, columns), as are the next three
    tilt: Array
    spread: Array
    skew: Array
    logs: int

    @classmethod
    def of(
        cls, levels: int, ground: Array, gap: float, strengths: Array, sizes: Array, is_lone: Array
    ) -> Self:
        """About each tower's `ground` energy, a typical `gap`, and amplitudes of these sizes."""
        n, logs = np.arange(levels)[:, None], 1 + len(strengths)
        gaps, amplitudes, overlaps = np.s_[:1], np.s_[1:logs], np.s_[logs:]
        mean = np.zeros((len(ground), levels, logs + len(sizes)))
        common, tilt, spread, skew = np.zeros((4, *mean.shape[1:]))
        coarse = _COARSENING * np.maximum(n - (levels - _COARSE_LEVELS), 0)
        mean[..., gaps], mean[..., amplitudes] = math.log(gap) + coarse, np.log(strengths) + coarse
        mean[..., overlaps] = np.log(sizes)
        kinds = (
            (gaps, _GAP),
            (amplitudes, np.where(is_lone[:, None], _LONE, _STRENGTH).T),
            (overlaps, _OVERLAP),
        )
        for own, widths in kinds:
            common[:, own], tilt[:, own], spread[:, own], skew[:, own] = widths
        tilt *= np.log1p(n) - 1
        mean[:, 0, 0], spread[0, 0] = np.log(ground), _GROUND_SPREAD
        common[0, 0] = tilt[0, 0] = skew[0, 0] = 0
        return cls(mean, common, tilt, spread, skew, logs)

    def tables_of(self, thetas: Array) -> Array:
        """The table for each row of θ. Parameters past its own are ignored."""
        towers, levels, columns = self.mean.shape
        shaped = thetas[:, : towers * (SHARED + levels) * columns].copy()
        tables = np.ones((len(thetas), towers, levels, columns + 1))
        _fill_tables(self, shaped.reshape(len(thetas), towers, -1, columns), tables)
        return tables

    def parameters_of(self, table: Array, shared: Array) -> Array:
        """The θ that give this table, and have these `SHARED` rows."""
        trend = self.mean + shared[:, :1] * self.common + shared[:, 1:] * self.tilt
        own, logs = table[..., :-1] / np.exp(trend), np.s_[..., : self.logs]
        wanted = np.log(np.maximum(own[logs], 1e-300)) / self.spread[logs]
        for skew in np.unique(self.skew[logs]):
            is_its = self.skew[logs] == skew
            own[logs][:, is_its] = np.interp(wanted[:, is_its], tail(_GRID, skew)[0], _GRID)
        return np.concatenate([shared, own], axis=1)


@portable
def tail(x: Array, skew: float) -> tuple[Array, Array]:
    """x − skew × ((√(x² + 1) − x) / 2)², and its slope: a Gaussian with an exponential lower tail.

    So weak levels and close pairs are rare by a power of their size, and not by a Gaussian.
    """
    root = np.sqrt(x * x + 1)
    bend = skew * ((root - x) / 2) ** 2
    return x - bend, 1 + 2 * bend / root


@portable
def prior_forward(prior: Prior, theta: Array, table: Array, by_own: Array) -> None:
    """Fill in the table, and each entry's slope with its own θ."""
    for k in range(len(table)):
        for n in range(table.shape[1]):
            for c in range(by_own.shape[2]):
                x, trend = theta[k, SHARED + n, c], prior.mean[k, n, c]
                trend += theta[k, 0, c] * prior.common[n, c] + theta[k, 1, c] * prior.tilt[n, c]
                if c < prior.logs:
                    bent, slope = tail(x, prior.skew[n, c])
                    table[k, n, c] = exp(trend + prior.spread[n, c] * bent)
                    by_own[k, n, c] = table[k, n, c] * prior.spread[n, c] * slope
                else:
                    by_own[k, n, c] = exp(trend)
                    table[k, n, c] = x * by_own[k, n, c]


@portable
def prior_backward(
    prior: Prior, table: Array, by_own: Array, by_table: Array, by_theta: Array
) -> None:
    """∂r/∂θ from ∂r/∂table, with r along the last axis. Every entry has ∂entry/∂trend = entry."""
    for k in range(len(table)):
        for c in range(by_own.shape[2]):
            by_common, by_tilt = by_theta[k, 0, c], by_theta[k, 1, c]
            for i in range(by_common.size):
                by_common[i], by_tilt[i] = 0.0, 0.0
            for n in range(table.shape[1]):
                given, own = by_table[k, n, c], by_theta[k, SHARED + n, c]
                slope, entry = by_own[k, n, c], table[k, n, c]
                common, tilt = entry * prior.common[n, c], entry * prior.tilt[n, c]
                for i in range(own.size):
                    own[i] = slope * given[i]
                    by_common[i] += common * given[i]
                    by_tilt[i] += tilt * given[i]


@ordered
def _fill_tables(prior: Prior, thetas: Array, tables: Array) -> None:
    by_own = np.empty(prior.mean.shape)
    for j in range(len(thetas)):
        prior_forward(prior, thetas[j], tables[j], by_own)
