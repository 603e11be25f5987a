"""Lattice correlators as one list of real numbers that decay in time, with their noise.

Elements that a symmetry makes equal, such as C_ab and C_ba* or C(t) and C(T − t), are averaged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag as dense_blocks
from scipy.sparse import block_diag, csr_array

from adsdl.engine.arrays import Array, as_count
from adsdl.engine.whitening import Whitening
from adsdl.io.archive import storable
from adsdl.spectral.data import observables
from adsdl.spectral.data.correlator import MAX_CORRELATED_POINTS, Correlator, flat_parts
from adsdl.spectral.data.samples import Samples, spread, variance_of_mean

_BROKEN = 5.0  # in errors: a difference that a symmetry does not allow
_FAR = 0.02  # and its least size, relative to the values; less is rounding or an inexact solver
_SIGNIFICANT = 3.0
_BEYOND = 1.5  # times past this multiple of the last signal hold only noise, which costs samples


@storable
@dataclass(frozen=True)
class Channel:
    """One correlator of a fit, and what is known of it. None leaves a choice to the data."""

    data: Correlator
    period: float | None
    staggered: bool
    hermitian: bool | None
    antiperiodic: bool | None

    @property
    def is_hermitian(self) -> bool:
        return self.hermitian is not False and self.shape[0] == self.shape[1]

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.values.shape[1:] or (1, 1)


class Element(NamedTuple):
    """The real or imaginary part of C_row,column of one channel."""

    channel: int
    row: int
    column: int
    is_imaginary: bool
    image: float  # the factor on e^(−E(T−t)): 1, −1, or 0 with no period


@dataclass(frozen=True)
class Decays:
    """`averaging` @ the channels' `flat_parts`, in order of element and then of time."""

    channels: tuple[Channel, ...]
    elements: tuple[Element, ...]
    owners: NDArray[np.intp]  # the element of each number
    times: Array  # at most half a period
    values: Array
    errors: Array
    averaging: csr_array

    @classmethod
    def of(cls, channels: Sequence[Channel]) -> Self:
        parts = [_averaged(index, channel) for index, channel in enumerate(channels)]
        elements, owners, times, values, errors, matrices = zip(*parts, strict=True)
        firsts = np.cumsum([0, *map(len, elements)])
        owners = tuple(own + first for own, first in zip(owners, firsts, strict=False))
        columns = map(np.concatenate, (owners, times, values, errors))
        return cls(tuple(channels), sum(elements, ()), *columns, csr_array(block_diag(matrices)))  # type: ignore[call-arg]

    def __getitem__(self, kept: NDArray[np.bool_]) -> Self:
        names = ("owners", "times", "values", "errors", "averaging")
        return replace(self, **{name: getattr(self, name)[kept] for name in names})

    def __len__(self) -> int:
        return len(self.times)

    def of_each(self, name: str) -> NDArray[Any]:
        """A field of each number's element."""
        return np.array([getattr(element, name) for element in self.elements])[self.owners]

    @property
    def shares_samples(self) -> bool:
        return all(channel.data.samples is not None for channel in self.channels)

    @property
    def source(self) -> observables.Objects | None:
        """The gvars or pyerrors objects behind `averaging`, if every channel came from one kind."""
        sources = [channel.data.source for channel in self.channels]
        if any(s is None for s in sources) or len(set(map(observables.package_of, sources))) > 1:
            return None
        return np.concatenate([source.ravel() for source in sources])

    def samples(self) -> Array:
        """The numbers in each of the shared samples."""
        parts = [flat_parts(channel.data.samples, 1) for channel in self.channels]
        return (self.averaging @ np.hstack(parts).T).T

    def noise(self) -> tuple[Whitening, Samples | None]:
        """Their whitening, and the samples behind it."""
        if not any(
            c.data.samples is not None or c.data.covariance is not None for c in self.channels
        ):
            return Whitening(self.errors), None
        as_count("the number of correlated values to fit", len(self), most=MAX_CORRELATED_POINTS)
        source, data = self.source, self.channels[0].data
        if self.shares_samples and (source is None or observables.share_one_ensemble(source)):
            rows = self.samples()
            samples = Samples.of(rows, data.kind, self._grids())
            errors = variance_of_mean(data.kind, len(rows)) ** 0.5 * spread(rows)
            return samples.whitening(errors), samples
        scaled = csr_array(self.averaging / self.errors[:, None])
        if len(self.channels) > 1 and source is None:
            covariance = dense_blocks(*map(self._covariance_of, range(len(self.channels))))
        else:
            whole = (
                data.covariance if len(self.channels) == 1 else observables.covariance_of(source)
            )  # type: ignore[arg-type]
            whole = dense_blocks(*[whole] * (scaled.shape[1] // len(whole)))
            covariance = scaled @ (scaled @ whole).T
        sizes = np.sqrt(np.diag(covariance))
        return Whitening.correlated(self.errors * sizes, covariance / sizes / sizes[:, None]), None

    def _grids(self) -> list[tuple[int, int]]:
        """How many elements and times each run of elements with equally many times has."""
        owners, counts = np.unique(self.owners, return_counts=True)
        runs = groupby(
            zip([self.elements[e].channel for e in owners], counts.tolist(), strict=True)
        )
        return [(len(list(run)), times) for (_, times), run in runs]

    def _covariance_of(self, index: int) -> Array:
        """Of one channel alone, in units of `errors`."""
        sizes = np.cumsum([0, *(len(flat_parts(c.data.values)) for c in self.channels)])
        own = self[self.of_each("channel") == index]
        columns = own.averaging[:, sizes[index] : sizes[index + 1]]
        whitening = replace(own, channels=(self.channels[index],), averaging=columns).noise()[0]
        root = whitening.undo(np.eye(len(own))) / own.errors[:, None]
        return root @ root.T


def _averaged(
    index: int, channel: Channel
) -> tuple[tuple[Element, ...], NDArray[np.intp], Array, Array, Array, csr_array]:
    """The fields of `Decays` for one channel."""
    data, period = channel.data, channel.period or np.inf
    values = flat_parts(data.values)
    errors = np.resize(flat_parts(data.errors), len(values))
    part, point, row, column = np.indices(
        (len(values) // data.values.size, len(data), *channel.shape)
    ).reshape(4, -1)
    signs, is_late = np.ones(len(values)), data.x[point] > period / 2 * (1 + 1e-9)
    # A contact term sits at t = 0, and an exact value, as after a normalisation, says nothing new.
    times = np.where(is_late, period - data.x[point], data.x[point])
    is_used = (times > 1e-6 * times.max()) & (errors > 1e-14 * np.abs(values))
    if not (np.abs(values) > (_SIGNIFICANT + 2) * errors)[is_used & (part == 1)].any():
        is_used &= part == 0
    if channel.is_hermitian and channel.shape != (1, 1):
        signs[(row > column) & (part == 1)] = -1
        is_used &= (row != column) | (part == 0)
        row, column = np.minimum(row, column), np.maximum(row, column)
    if not is_used.any():
        raise ValueError("data has no values with errors above zero at t > 0.")

    used = np.flatnonzero(is_used)
    values, errors, signs, is_late = values[used], errors[used], signs[used], is_late[used]
    kinds, owners = np.unique(
        np.column_stack([row, column, part])[used], axis=0, return_inverse=True
    )
    _, first, slots = np.unique(np.round(times[used] / times.max(), 6), True, True)
    times, groups = times[used][first], owners * len(first) + slots
    if channel.is_hermitian and _is_broken(2 * groups + is_late, signs * values, errors):
        raise ValueError(
            "The matrix is far from Hermitian: C_ab and C_ba* differ by many errors. If its sources "
            "and sinks differ, pass hermitian=False; else check its axes and signs."
        )
    images = np.full(len(kinds), (-1.0 if channel.antiperiodic else 1.0) * np.isfinite(period))
    if channel.antiperiodic is None:
        early, late = (
            np.bincount(
                groups, signs * values / errors * (is_late == side), len(kinds) * len(times)
            )
            for side in (0, 1)
        )
        images[
            (early * late).reshape(len(kinds), -1).sum(axis=1)
            < -(_SIGNIFICANT**2) * len(times) ** 0.5
        ] = -1
    signs = np.where(is_late, images[owners], 1) * signs
    if is_late.any() and _is_broken(groups, signs * values, errors):
        raise ValueError(
            f"C(t) and ±C({period:g} − t) differ by many errors, so the data do not have the period "
            f"{period:g}. Check it. If other states run backward, select early times and give none."
        )

    groups, place = np.unique(groups, return_inverse=True)
    weights, means, mean_errors = _weighted_means(place, signs * values, errors)
    matrix = csr_array((weights * signs, (place, used)), shape=(len(groups), len(is_used)))
    owners, slots = np.divmod(groups, len(times))
    pairs = zip(kinds.tolist(), images.tolist(), strict=True)
    elements = tuple(Element(index, a, b, bool(imaginary), s) for (a, b, imaginary), s in pairs)
    is_signal = np.abs(means) > (_SIGNIFICANT + np.log10(len(elements))) * mean_errors
    if not is_signal.any():
        raise ValueError("data holds no signal: every value is zero within its errors.")
    kept = times[slots] <= _BEYOND * max(
        times[slots][is_signal].max(), times[min(5, len(times) - 1)]
    )
    return elements, owners[kept], times[slots][kept], means[kept], mean_errors[kept], matrix[kept]


def _weighted_means(place: NDArray[Any], values: Array, errors: Array) -> tuple[Array, ...]:
    """Each value's weight in its group, the means, and their errors. Copies count once."""
    least = np.full(place.max() + 1, np.inf)
    np.minimum.at(least, place, errors)
    precisions = (least[place] / errors) ** 2
    weights = precisions / np.bincount(place, precisions)[place]
    order = np.lexsort((values, place))
    is_twin = np.diff(place[order]) == 0
    is_copy = is_twin & (np.abs(np.diff(values[order])) <= 1e-3 * errors[order][1:])
    precisions[order[1:][is_copy]] *= is_copy.sum() < is_twin.sum() / 4
    return (
        weights,
        np.bincount(place, weights * values),
        least / np.bincount(place, precisions) ** 0.5,
    )


def _is_broken(groups: NDArray[Any], values: Array, errors: Array) -> bool:
    """Whether values of one group differ by far more than noise or rounding can explain."""
    place = np.unique(groups, return_inverse=True)[1]
    misses = values - _weighted_means(place, values, errors)[1][place]
    is_off = (np.abs(misses) > _BROKEN * errors) & (np.abs(misses) > _FAR / 2 * np.abs(values))
    return bool(is_off.sum() > max(2, 0.05 * (len(values) - place.max() - 1)))
