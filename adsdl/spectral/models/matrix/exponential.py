"""ρ(ω) = exp(Σ_μ h_μ(ω) B_μ), which is positive definite, with each h_μ a smooth random curve."""

from dataclasses import dataclass, field

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.spectral.data.hermitian import Matrices, components


def exponential_forward(h: Array, basis: Matrices) -> tuple[Array, Array, Matrices]:
    """The components of ρ = V e^λ V† at each ω, where Σ h_μ B_μ = V λ V†; and λ and V."""
    logs, axes = np.linalg.eigh(np.tensordot(h, basis, 1))
    logs = np.minimum(logs, 100)  # A wild trial step must not overflow.
    return components(axes * np.exp(logs)[:, None] @ axes.mT.conj(), basis).real, logs, axes


def exponential_backward(logs: Array, axes: Matrices, basis: Matrices) -> Array:
    """∂ρ_ν/∂h_μ = Σ_ab (V†B_ν V)*_ab (V†B_μ V)_ab (e^λa − e^λb)/(λa − λb), at each ω."""
    larger, apart = (
        np.maximum(logs[:, :, None], logs[:, None]),
        np.abs(logs[:, :, None] - logs[:, None]) + 1e-300,
    )
    chords = (-np.exp(larger) * np.expm1(-apart) / apart).reshape(len(logs), 1, -1)
    pairs = np.einsum("jca,jdb->jcdab", axes.conj(), axes).reshape(len(logs), chords.shape[2], -1)
    turned = basis.reshape(len(basis), -1) @ pairs
    return (turned * chords @ turned.mT.conj()).real


@dataclass
class Exponential:
    """The residuals of h = mean + spreads @ θ @ waves on knots, and their Jacobian.

    θ has a row for each component, in the basis in which ρ is nearly diagonal.
    """

    basis: Matrices
    kernels: Array  # (components, rows, knots), in the data's own basis
    rotation: Array  # to that basis
    mixing: Array | None
    waves: Array
    spreads: Array  # (components, components)
    mean: Array  # (knots, components)
    target: Array
    values: Array = field(init=False)  # ρ_μ at the knots, in the data's basis

    @property
    def size(self) -> int:
        return len(self.basis) * len(self.waves)

    def residuals_at(self, theta: Array) -> Array:
        return self._residuals_of(self._exponential(theta.reshape(len(self.basis), -1)))

    def _exponential(self, theta: Array) -> Array:
        h = self.mean + (self.spreads @ theta @ self.waves).T
        values, logs, axes = exponential_forward(h, self.basis)
        self._eigen = logs, axes
        return values

    def _residuals_of(self, values: Array) -> Array:
        self.values = values @ self.rotation.T
        return self._mixed((self.kernels @ self.values.T[..., None]).ravel() - self.target)

    def jacobian_at(self, _: Array) -> Array:
        slopes = self.rotation @ exponential_backward(*self._eigen, self.basis) @ self.spreads
        by_wave = np.multiply(
            slopes.transpose(1, 0, 2)[..., None], self.waves.T[:, None], order="C"
        )
        rows = self.kernels @ by_wave.reshape(*by_wave.shape[:2], -1)
        return self._mixed(rows.reshape(len(self.target), -1))

    def _mixed(self, rows: Array) -> Array:
        return rows if self.mixing is None else self.mixing @ rows
