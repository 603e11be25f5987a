"""The basis in which free functions are expanded."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adsdl.engine.arrays import Array
from adsdl.engine.jit import kernel
from adsdl.io.archive import storable

POWERS = 3  # x², x and u come first

# A step rises over a factor of about 2 in u, so that steps this far apart make a smooth curve.
_FIRST_STEP, _STEP_RATIO = 0.1, 1.4
# The next step takes back this much of each. Their sum then spreads by 2, as published ones do.
_STEP_RETURN = 0.7


@storable
@dataclass(frozen=True)
class Waves:
    """The basis x², x, u; sin ωu and 1 − cos ωu; and steps made of u⁴/(u⁴ + uⱼ⁴).

    x = κz and u = x + ln(1 + Mz). There are `count` frequencies ω = (j + ½) `spacing`, and `steps`
    places uⱼ, which crowd towards the boundary.
    """

    kappa: float
    heavy_mass: float
    spacing: float
    count: int
    steps: int = 0

    @property
    def size(self) -> int:
        return POWERS + 2 * self.count + self.steps

    def __call__(self, z: ArrayLike) -> Array:
        z = np.array(z, dtype=float)
        basis = np.empty((z.size, self.size))
        _fill_waves(z.ravel(), self.kappa, self.heavy_mass, self.spacing, self.count, basis)
        return basis.reshape(*z.shape, self.size)

    def variances(self, lengths: Array) -> Array:
        """Of the coefficients of ∫ g du, where g has unit variance and each correlation length."""
        omega, length = (np.arange(self.count) + 0.5) * self.spacing, lengths[:, None]
        power = self.spacing * length * np.sqrt(2 / np.pi) * np.exp(-0.5 * (omega * length) ** 2)
        variances = np.zeros((len(lengths), self.size))
        variances[:, POWERS : POWERS + 2 * self.count] = np.tile(power / omega**2, 2)
        return variances


@kernel
def _fill_waves(
    z: Array, kappa: float, heavy_mass: float, spacing: float, count: int, basis: Array
) -> None:
    """Each wave is the last one rotated, which is far cheaper than a sine and a cosine."""
    for i in range(z.size):
        x = kappa * z[i]
        u = x + math.log1p(heavy_mass * z[i])
        basis[i, 0], basis[i, 1], basis[i, 2] = x * x, x, u
        cos, sin = math.cos(spacing * u / 2), math.sin(spacing * u / 2)
        turn_cos, turn_sin = cos * cos - sin * sin, 2 * sin * cos
        for j in range(count):
            basis[i, POWERS + j], basis[i, POWERS + count + j] = sin, 1 - cos
            cos, sin = cos * turn_cos - sin * turn_sin, sin * turn_cos + cos * turn_sin
        fourth = (min(u, 1e30) / _FIRST_STEP) ** 4
        for j in range(POWERS + 2 * count, basis.shape[1]):
            basis[i, j] = fourth / (1 + fourth)
            fourth /= _STEP_RATIO**4
        for j in range(POWERS + 2 * count, basis.shape[1] - 1):
            basis[i, j] -= _STEP_RETURN * basis[i, j + 1]


@storable
@dataclass(frozen=True, eq=False)
class WaveSum:
    """A function of z in the basis `waves`, plus a constant."""

    waves: Waves
    coefficients: Array
    constant: float = 0.0

    def __call__(self, z: ArrayLike) -> Any:
        if not self.coefficients.any():
            return np.full(np.shape(z), self.constant)[()]
        return self.waves(z) @ self.coefficients + self.constant
