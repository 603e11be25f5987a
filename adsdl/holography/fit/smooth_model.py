"""The default model of `fit_geometry`: a soft wall plus smooth functions, with unknown scales.

For the lowest fitted spin S₀, with x = κz,

    B − (2S₀−1) ln z = e^θ₀ x² + (2M/κ + θ₁) x + ∫ g(u) du,        A + ln z = ∫ h(u) du.

g and h are Gaussian processes in u = x + ln(1 + Mz), with a squared-exponential covariance, written
as Fourier series. κ comes from the spacing of the levels. M comes from their offset and is zero for
light mesons: a heavy quarkonium has structure at z ~ 1/M, which u stretches out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adsdl.engine.arrays import Array
from adsdl.engine.jit import kernel
from adsdl.holography.data.tower import Tower
from adsdl.holography.geometry.curves import Warp
from adsdl.holography.geometry.geometry import Geometry
from adsdl.io.archive import storable

# Each scale's prior is log-normal, (median, standard deviation of its logarithm), on a grid.
SCALES = {"length": (0.8, 0.7), "amplitude": (1.0, 1.0), "warp_amplitude": (0.25, 0.8)}
# Masses are blind to some deformations, and so is their evidence. It must not be allowed to choose
# a prior so weak or so stiff that the bands leave those out.
_LONGEST, _LENGTHS = 1.2, 7
_AMPLITUDES = np.geomspace(0.8, 6.4, 6)
_WARP_AMPLITUDES = np.geomspace(0.125, 1.0, 4)


@storable
@dataclass(frozen=True)
class Waves:
    """The basis x², x, u, sin ωu and 1 − cos ωu, for `count` frequencies ω = (j + ½) `spacing`."""

    kappa: float
    heavy_mass: float
    spacing: float
    count: int

    @property
    def size(self) -> int:
        return 3 + 2 * self.count

    def __call__(self, z: ArrayLike) -> Array:
        z = np.array(z, dtype=float)
        basis = np.empty((z.size, self.size))
        _fill_waves(z.ravel(), self.kappa, self.heavy_mass, self.spacing, basis)
        return basis.reshape(*z.shape, self.size)

    def variances(self, length: float) -> Array:
        """Of the coefficients of ∫ g du, where g has unit variance and this correlation length."""
        omega = (np.arange(self.count) + 0.5) * self.spacing
        power = self.spacing * length * np.sqrt(2 / np.pi) * np.exp(-0.5 * (omega * length) ** 2)
        return np.concatenate([np.zeros(3), power / omega**2, power / omega**2])


@kernel
def _fill_waves(z: Array, kappa: float, heavy_mass: float, spacing: float, basis: Array) -> None:
    """Each wave is the last one rotated, which is far cheaper than a sine and a cosine."""
    count = (basis.shape[1] - 3) // 2
    for i in range(z.size):
        x = kappa * z[i]
        u = x + math.log1p(heavy_mass * z[i])
        basis[i, 0], basis[i, 1], basis[i, 2] = x * x, x, u
        cos, sin = math.cos(spacing * u / 2), math.sin(spacing * u / 2)
        turn_cos, turn_sin = cos * cos - sin * sin, 2 * sin * cos
        for j in range(count):
            basis[i, 3 + j], basis[i, 3 + count + j] = sin, 1 - cos
            cos, sin = cos * turn_cos - sin * turn_sin, sin * turn_cos + cos * turn_sin


@storable
@dataclass(frozen=True, eq=False)
class WaveSum:
    """A function of z in the basis `waves`."""

    waves: Waves
    coefficients: Array

    def __call__(self, z: ArrayLike) -> Any:
        if not self.coefficients.any():
            return np.zeros_like(z, dtype=float)[()]
        return self.waves(z) @ self.coefficients


@storable
@dataclass(frozen=True, eq=False)
class SmoothModel:
    """Parameters are the coefficients of B for `spin`, then those of A + ln z."""

    waves: Waves
    spin: int
    several_spins: bool
    shortest: float  # correlation length that the levels could resolve

    @classmethod
    def for_towers(cls, towers: Sequence[Tower]) -> "SmoothModel":
        """Take κ and M from a straight line m² = 4κ² (n + S) + offset through all the levels."""
        steps = np.concatenate([tower.levels + tower.spin for tower in towers])
        squares = np.concatenate([tower.masses**2 for tower in towers])
        through_zero = squares.sum() / steps.sum()
        slope = np.cov(steps, squares)[0, 1] / steps.var(ddof=1) if np.ptp(steps) else through_zero
        # Towers that contradict each other can give any slope, even a negative one.
        slope = min(slope, 2 * through_zero) if slope > 1e-4 * through_zero else through_zero
        offset = squares.mean() - slope * steps.mean()
        kappa, heavy_mass = np.sqrt(slope) / 2, np.sqrt(max(0.0, offset - slope))

        turning_point = 2 * np.sqrt(steps.max() + 1)  # in x, and also the largest wave number
        shortest = float(np.clip(1.3 / turning_point, 0.12, 0.35))
        period = turning_point + np.log1p(heavy_mass * turning_point / kappa) + 8 * _LONGEST
        spacing = 2 * np.pi / period
        waves = Waves(float(kappa), float(heavy_mass), float(spacing), int(4 / shortest / spacing))
        spins = {tower.spin for tower in towers}
        return cls(waves, min(spins), len(spins) > 1, shortest)

    def priors(self) -> tuple[Array, Array, dict[str, Array]]:
        """For each choice of scales: the parameters' variances, ln probability, and the scales."""
        lengths = np.geomspace(self.shortest, _LONGEST, _LENGTHS)
        # Many models are even in z. With a heavy quark, u is not odd and there is no such case.
        parities = [False] if self.waves.heavy_mass else [False, True]
        # One spin says nothing about A, whose prior then only widens predictions for other spins.
        of_warps = _WARP_AMPLITUDES if self.several_spins else SCALES["warp_amplitude"][:1]
        grids = np.meshgrid(lengths, _AMPLITUDES, of_warps, parities, indexing="ij")
        length, amplitude, warp_amplitude, even = (grid.ravel() for grid in grids)
        shapes = np.array([self.waves.variances(value) for value in lengths])
        shapes = np.repeat(shapes, len(length) // _LENGTHS, axis=0)
        of_b, of_warp = amplitude[:, None] ** 2 * shapes, warp_amplitude[:, None] ** 2 * shapes
        heaviness = self.waves.heavy_mass / self.waves.kappa
        of_b[:, :3] = 0.7**2, (2 + heaviness) ** 2, min(heaviness, 2.0) ** 2
        for variances in (of_b, of_warp):
            variances[even, 1 : 3 + self.waves.count] = 0.0
            variances[even, 3 + self.waves.count :] *= 2
        scales = {"length": length, "amplitude": amplitude, "warp_amplitude": warp_amplitude}
        pulls = [np.log(scales[name] / median) / width for name, (median, width) in SCALES.items()]
        log_weights = -0.5 * np.sum(np.square(pulls), axis=0)
        log_weights -= np.logaddexp.reduce(log_weights)
        return np.hstack([of_b, of_warp]), log_weights, scales | {"even": even}

    def coefficients(self, parameters: Array, spin: float) -> Array:
        """Of b for a spin. Spin ½ gives Φ itself."""
        of_b, of_warp = parameters[: self.waves.size], parameters[self.waves.size :]
        coefficients = of_b - 2 * (spin - self.spin) * of_warp
        coefficients[0] = np.exp(min(of_b[0], 20.0))
        coefficients[1] += 2 * self.waves.heavy_mass / self.waves.kappa
        return coefficients

    def geometry(self, parameters: Array, z_max: float) -> Geometry:
        dilaton = WaveSum(self.waves, self.coefficients(parameters, 0.5))
        warp = Warp(WaveSum(self.waves, parameters[self.waves.size :].copy()))
        return Geometry(dilaton, warp, z_max, "open")

    def sampler(self, z: Array, spin: float, wall: float | None) -> "SmoothSampler":
        return SmoothSampler(self, self.waves(z), spin)

    def linearised(self, parameters: Array, z_max: float) -> "SmoothModel":
        """What a result keeps in order to spread errors."""
        return self


@dataclass(frozen=True)
class SmoothSampler:
    """The model at fixed points."""

    model: SmoothModel
    basis: Array
    spin: float

    def forward(self, parameters: Array) -> tuple[Array, float]:
        """b at the points, and the factor by which z is stretched: none, with no wall to move."""
        return self.basis @ self.model.coefficients(parameters, self.spin), 1.0

    def backward(self, parameters: Array) -> tuple[Array, Array]:
        """∂b/∂θ, points by parameters, and ∂ ln(stretch)/∂θ."""
        slopes = np.hstack([self.basis, -2 * (self.spin - self.model.spin) * self.basis])
        slopes[:, 0] *= np.exp(parameters[0])
        slopes[:, self.model.waves.size] = 0.0
        return slopes, np.zeros(parameters.size)
