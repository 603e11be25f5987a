"""A Euclidean correlator with its errors."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adsdl.engine.arrays import Array, as_array, as_count, as_positive, first_entry
from adsdl.io.archive import Saveable, storable
from adsdl.spectral.data.samples import spread

MAX_POINTS = 100_000
MAX_CORRELATED_POINTS = 5_000
MAX_SAMPLE_VALUES = 100_000_000  # samples × points
SAMPLE_KINDS = ("raw", "jackknife", "bootstrap")


def real_parts(values: NDArray[Any], axis: int = 0) -> Array:
    """Real values as they are; complex ones as all real parts, then all imaginary parts."""
    return np.concatenate([values.real, values.imag], axis) if np.iscomplexobj(values) else values


def from_real_parts(parts: Array, count: int) -> NDArray[Any]:
    """The `count` values whose `real_parts` these are."""
    return parts[:count] + 1j * parts[count:] if len(parts) > count else parts


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Correlator(Saveable):
    """Measured values of ∫ K(x, ω) ρ(ω) dω.

    Parameters
    ----------
    x
        Times, momenta or Matsubara frequencies, in any order.
    values
        Real or complex.
    errors
        Standard deviations: one number for all, or one a point. Real errors of complex values
        apply to each part; complex errors give those of the two parts separately. A point that
        is exact, as by symmetry, may have an error of 0.
    covariance
        In place of `errors`. For complex values it is either that of each part, or twice as large
        with the real parts first.
    label
        A name for reports and figures.
    samples, kind, notes
        What `from_samples` was given, and what has been cut or assumed since.
    """

    x: Any
    values: Any
    errors: Any = None
    covariance: Any = None
    _: KW_ONLY
    label: str = ""
    samples: Any = None
    kind: str = "raw"
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        x = as_array("x", self.x)
        as_count("the number of points in x", len(x), least=2, most=MAX_POINTS)
        values = as_array("values", self.values, allow_complex=True)
        if values.shape != x.shape:
            raise ValueError(f"values has {len(values)} entries and x has {len(x)}; match them.")
        errors = None if self.errors is None else _checked_errors(self.errors, values)
        covariance = None
        if self.covariance is not None:
            covariance = _checked_covariance(self.covariance, values)
            implied = from_real_parts(np.sqrt(np.diag(covariance)), len(x))
            if errors is None or self.samples is None:
                if errors is not None and not np.allclose(errors, implied, rtol=1e-2, atol=0):
                    raise ValueError("errors differ from the covariance's diagonal; give only one.")
                errors = implied
        if errors is not None and not errors.any():
            raise ValueError("errors must be above zero, but the values have no noise at all.")
        checked: dict[str, Any] = {
            "x": x,
            "values": values,
            "errors": errors,
            "covariance": covariance,
        }
        checked["label"] = str(self.label)
        for name, array in checked.items():
            object.__setattr__(self, name, array)

    @classmethod
    def from_samples(
        cls, x: ArrayLike, samples: ArrayLike, kind: str = "raw", *, label: str = ""
    ) -> Correlator:
        """The mean of `samples` (one a row) with the covariance of that mean.

        `kind` is "raw" for measurements in the order taken, "jackknife" for leave-one-out means,
        or "bootstrap" for resampled means.
        """
        if kind not in SAMPLE_KINDS:
            raise ValueError(f"kind must be one of {SAMPLE_KINDS}, not {kind!r}.")
        x = as_array("x", x)
        as_count("the number of points with samples", len(x), least=2, most=MAX_CORRELATED_POINTS)
        as_count("samples × points", len(x) * len(samples), most=MAX_SAMPLE_VALUES)  # type: ignore[arg-type]
        rows = as_array("samples", samples, ndim=2, allow_complex=True)
        count = len(rows)
        if rows.shape[1] != len(x) or count < 3:
            raise ValueError(
                f"samples has shape {rows.shape}; it needs 3 or more rows of {len(x)} values, "
                "one for each x."
            )
        parts = real_parts(rows, axis=1)
        factor = {"raw": 1 / count, "jackknife": (count - 1) ** 2 / count, "bootstrap": 1}[kind]
        errors = from_real_parts(factor**0.5 * spread(parts), len(x))
        covariance = factor * np.cov(parts - parts[0], rowvar=False)
        return cls(x, rows.mean(axis=0), errors, covariance, label=label, samples=rows, kind=kind)

    def binned(self, size: int) -> Correlator:
        """Average each `size` consecutive samples, against autocorrelation. A remainder is cut."""
        if self.samples is None or self.kind == "bootstrap":
            raise ValueError("Binning needs raw or jackknife samples; use Correlator.from_samples.")
        bins = len(self.samples) // as_count("size", size, most=len(self.samples) // 3)
        raw = self.samples
        if self.kind == "jackknife":
            raw = self.values + (len(raw) - 1) * (self.values - raw)
        means = raw[: bins * size].reshape(bins, size, -1).mean(axis=1)
        note = f"{bins * size} of {len(raw)} samples were averaged in bins of {size}."
        return self._followed_by(Correlator.from_samples(self.x, means), note)

    def select(self, low: float = -np.inf, high: float = np.inf) -> Correlator:
        """The points with `low` ≤ x ≤ `high`."""
        slack = 1e-9 * np.abs(self.x).max()
        kept = np.flatnonzero((self.x >= low - slack) & (self.x <= high + slack))
        if len(kept) < 2:
            raise ValueError(
                f"The range {low} to {high} keeps {len(kept)} points; x runs from "
                f"{self.x.min():g} to {self.x.max():g}."
            )
        note = f"{len(kept)} of {len(self)} points were kept, at {low:g} ≤ x ≤ {high:g}."
        return self._followed_by(self._averaged(self.x[kept], kept, kept), note)

    def folded(self, period: float) -> Correlator:
        """Average G(x) with G(period − x), for a correlator that is symmetric about its middle."""
        period = as_positive("period", period)
        slack = 1e-6 * period
        if self.x.min() < -slack or self.x.max() > period + slack:
            raise ValueError(f"x must lie between 0 and the period {period} to be folded.")
        near = np.minimum(self.x, period - self.x)
        order = np.argsort(near, kind="stable")
        starts = np.flatnonzero(np.diff(near[order], prepend=-np.inf) > slack)
        ends = np.append(starts[1:], len(order)) - 1
        if (ends - starts > 1).any():
            raise ValueError("x repeats a value, so it cannot be folded; average those first.")
        result = self._averaged(near[order[starts]], order[starts], order[ends])
        return self._followed_by(result, f"The data were folded about x = {period / 2:g}.")

    def _followed_by(self, result: Correlator, note: str) -> Correlator:
        return replace(result, label=self.label, notes=(*self.notes, note))

    def _averaged(self, x: Array, first: NDArray[Any], second: NDArray[Any]) -> Correlator:
        """The correlator whose point i is the mean of points first[i] and second[i]."""

        def mean(array: NDArray[Any], offset: int = 0) -> NDArray[Any]:
            return (array[..., first + offset] + array[..., second + offset]) / 2

        def mean_of_parts(matrix: Array) -> Array:
            return np.hstack([mean(matrix, k) for k in range(0, matrix.shape[1], len(self.x))])

        if self.samples is not None:
            return Correlator.from_samples(x, mean(self.samples), self.kind)
        errors = covariance = None
        if self.covariance is not None:
            covariance = mean_of_parts(mean_of_parts(self.covariance).T)
        elif self.errors is not None:
            parts = np.stack([self.errors.real, self.errors.imag])
            paired = np.hypot(parts[:, first], parts[:, second]) / 2
            is_copy = np.isclose(self.values[first], self.values[second], rtol=1e-12, atol=0)
            real, imaginary = np.where(is_copy, mean(parts), paired)
            errors = real + 1j * imaginary if np.iscomplexobj(self.errors) else real
        return Correlator(x, mean(self.values), errors, covariance)

    def __len__(self) -> int:
        return len(self.x)

    def __repr__(self) -> str:
        if self.samples is not None:
            noise = f"{len(self.samples)} {self.kind} samples"
        elif self.covariance is not None:
            noise = "a covariance"
        else:
            noise = "no errors" if self.errors is None else "independent errors"
        name = f"{self.label}: " if self.label else ""
        kind = "complex values" if np.iscomplexobj(self.values) else "values"
        return f"{name}{len(self)} {kind} at x = {self.x.min():g} to {self.x.max():g}, {noise}"


def _checked_errors(errors: ArrayLike, values: NDArray[Any]) -> NDArray[Any]:
    array = as_array("errors", errors, ndim=None, allow_complex=np.iscomplexobj(values))
    if array.shape not in ((), values.shape):
        raise ValueError(f"errors has shape {array.shape}; give one number or {len(values)}.")
    if (bad := (array.real < 0) | (array.imag < 0)).any():
        raise ValueError(f"errors must be above zero, but {first_entry('errors', array, bad)}.")
    return np.full(values.shape, array)


def _checked_covariance(covariance: ArrayLike, values: NDArray[Any]) -> Array:
    as_count("the number of points with a covariance", len(values), most=MAX_CORRELATED_POINTS)
    matrix = as_array("covariance", covariance, ndim=2)
    sizes = sorted({len(values), len(real_parts(values))})
    if matrix.shape not in [(size, size) for size in sizes]:
        wanted = " or ".join(f"{size} × {size}" for size in sizes)
        raise ValueError(f"covariance has shape {matrix.shape}; it must be {wanted}.")
    variances = np.diag(matrix)
    if (variances < 0).any():
        entry = first_entry("its diagonal", variances, variances < 0)
        raise ValueError(f"covariance must have variances above zero, but {entry}.")
    if (np.abs(matrix - matrix.T) > 1e-4 * np.outer(variances**0.5, variances**0.5) + 1e-300).any():
        raise ValueError("covariance must be symmetric, and is not.")
    return (matrix + matrix.T) / 2
