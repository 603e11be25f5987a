"""Lattice correlators as one list of real numbers that decay in time, with their noise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag as dense_blocks
from scipy.sparse import block_diag, csr_array

from adsdl.engine.arrays import Array, as_count
from adsdl.engine.whitening import Whitening
from adsdl.spectral.data import observables
from adsdl.spectral.data.correlator import MAX_CORRELATED_POINTS, flat_parts
from adsdl.spectral.data.samples import Samples, spread, variance_of_mean
from adsdl.spectral.data.symmetries import Channel, Element, averaged

_SIGNIFICANT, _BEYOND = 3.0, 1.5  # errors from zero, and the multiple of the last such time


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
        elements, parts = tuple[Element, ...](), []
        for number, channel in enumerate(channels):
            own, (owners, times, values, errors, matrix) = averaged(number, channel)
            kept = _with_signal(times, values, errors, len(own))
            parts.append([a[kept] for a in (owners + len(elements), times, values, errors, matrix)])
            elements += own
        *columns, matrices = zip(*parts, strict=True)
        owners, times, values, errors = map(np.concatenate, columns)
        averaging = csr_array(block_diag(matrices))
        return cls(tuple(channels), elements, owners, times, values, errors, averaging)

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
        given = [(channel.data.samples, channel.data.covariance) for channel in self.channels]
        if all(noise is None for pair in given for noise in pair):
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
            is_joint = source is not None and len(self.channels) > 1
            whole = observables.covariance_of(source) if is_joint else data.covariance  # type: ignore[arg-type]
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


def _with_signal(times: Array, values: Array, errors: Array, elements: int) -> NDArray[np.bool_]:
    """Times long after the last signal hold only noise, whose covariance costs samples."""
    is_signal = np.abs(values) > (_SIGNIFICANT + np.log10(elements)) * errors
    if not is_signal.any():
        raise ValueError("data holds no signal: every value is zero within its errors.")
    return times <= _BEYOND * max(times[is_signal].max(), np.unique(times)[:6].max())
