"""The data, and the moments known beforehand, as linear equations for ρ with unit noise."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from adsdl.engine.arrays import Array
from adsdl.engine.whitening import Whitening
from adsdl.spectral.data.correlator import Correlator, real_parts
from adsdl.spectral.kernels import Kernel


@dataclass(frozen=True)
class Equations:
    """target = ∫ columns(ω) ρ(ω) dω + unit noise. The data come first, then the moments."""

    x: Array
    values: Array  # real parts first
    is_complex: bool
    kernel: Kernel
    whitening: Whitening
    moments: Mapping[int, tuple[float, float]]  # power of ω: value and error

    @property
    def points(self) -> int:
        return len(self.values)

    @property
    def target(self) -> Array:
        known = [value / error for value, error in self.moments.values()]
        return np.append(self.whitening(self.values), known)

    def kernel_rows(self, omega: Array) -> Array:
        """K(x, ω) with a row for each real datum, before whitening."""
        with np.errstate(all="ignore"):
            matrix = self.kernel(self.x[:, None], omega[None, :])
        if self.is_complex:
            return real_parts(matrix.astype(complex, copy=False))
        if np.iscomplexobj(matrix):
            raise ValueError(f"values are real, but {self.kernel} is complex; give both parts.")
        return matrix

    def columns(self, omega: Array) -> Array:
        matrix = self.kernel_rows(omega)
        if not np.isfinite(matrix).all():
            row, column = np.argwhere(~np.isfinite(matrix))[0]
            raise ValueError(
                f"{self.kernel} is not finite at x = {self.x[row % len(self.x)]:g}, "
                f"omega = {omega[column]:g}. Change the kernel or the range of omega."
            )
        known = [omega**power / error for power, (_, error) in self.moments.items()]
        return np.vstack([self.whitening(matrix), *known])

    def with_errors_scaled(self, factor: float) -> Self:
        whitening = replace(self.whitening, errors=self.whitening.errors * factor)
        return replace(self, whitening=whitening)


def whitening_of(data: Correlator) -> Whitening:
    """The whitening of `real_parts(data.values)`."""
    parts = len(real_parts(data.values)) // len(data)
    if data.covariance is None:
        errors = real_parts(data.errors)
        return Whitening(errors if len(errors) > len(data) else np.tile(errors, parts))
    if data.samples is None:
        copies = parts * len(data) // len(data.covariance)
        return Whitening.from_covariance(block_diag(*[data.covariance] * copies))

    samples = real_parts(data.samples, axis=1)
    time = 1.0 if data.kind == "bootstrap" else _autocorrelation_factor(samples)
    whitening = Whitening.from_covariance(time * data.covariance, samples)
    if time == 1.0:
        return whitening
    note = f"The samples are autocorrelated, so the errors were multiplied by {time**0.5:.2f}."
    return replace(whitening, note=f"{note} {whitening.note}".strip())


def _autocorrelation_factor(samples: Array) -> float:
    """2τ_int = 1 + 2 Σ C(lag), averaged over the points and summed while C stands above noise."""
    count = len(samples)
    standard = (samples - samples.mean(axis=0)) / samples.std(axis=0)

    def correlation(lag: int) -> float:
        return float(np.vdot(standard[:-lag], standard[lag:])) / standard[lag:].size

    if correlation(1) < max(0.1, 3.5 / count**0.5):
        return 1.0
    factor = 1.0
    for lag in range(1, min(count // 4, 1000)):
        if (term := correlation(lag)) < 0.02:
            break
        factor += 2 * term
    return factor
