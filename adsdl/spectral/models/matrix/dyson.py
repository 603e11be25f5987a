"""ρ = −Im G / π for G⁻¹ = ω N − H − Σ(ω), where −Im Σ / π is a smooth `Exponential`.

A smooth self-energy gives sharp, nearly rank-one peaks wherever ω N − H − Re Σ turns singular.
"""

from dataclasses import dataclass

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.spectral.data.hermitian import Matrices, components
from adsdl.spectral.models.matrix.exponential import Exponential, exponential_backward


@dataclass(kw_only=True)
class Dyson(Exponential):
    """Each row of θ starts with its component's change of N and of H, and then has the waves."""

    frequencies: Matrices  # the knots, a little above the real axis
    hilbert: Matrices  # takes −Im Σ / π on the knots to Σ
    levels: Array  # the components of H at θ = 0
    scales: tuple[float, float]  # the spreads of N and of H

    @property
    def size(self) -> int:
        return super().size + 2 * len(self.basis)

    def residuals_at(self, theta: Array) -> Array:
        theta = theta.reshape(len(self.basis), -1)
        sigma = self.hilbert @ self._exponential(theta[:, 2:])
        norm = np.trace(self.basis, axis1=1, axis2=2).real + self.scales[0] * theta[:, 0]
        inverse = (
            np.outer(self.frequencies, norm) - self.levels - self.scales[1] * theta[:, 1] - sigma
        )
        self._green = np.linalg.inv(np.tensordot(inverse, self.basis, 1))
        return self._residuals_of(-components(self._green, self.basis).imag / np.pi)

    def jacobian_at(self, _: Array) -> Array:
        """δG = −G δ(G⁻¹) G, so ∂ρ_ν/∂Σ_μ = −Im tr(B_ν G B_μ G) / π at each ω."""
        green, count = self._green[:, None], len(self.basis)
        by_sigma = self.rotation @ components(green @ self.basis @ green, self.basis).mT / -np.pi
        # The axes are the component and the row of a residual, then μ and the knot.
        rows = self.kernels[:, :, None] * by_sigma.transpose(1, 2, 0)[:, None]
        rows = rows.reshape(-1, count, len(self.hilbert))
        by_density = (rows.reshape(-1, len(self.hilbert)) @ self.hilbert).imag.reshape(rows.shape)
        slopes = exponential_backward(*self._eigen, self.basis) @ self.spreads
        by_wave = np.tensordot(by_density.transpose(2, 0, 1) @ slopes, self.waves, (0, 1))
        by_norm, by_level = -(rows @ self.frequencies).imag, rows.sum(axis=2).imag
        ends = np.stack([self.scales[0] * by_norm, self.scales[1] * by_level], axis=2)
        return self._mixed(np.concatenate([ends, by_wave], axis=2).reshape(len(rows), -1))
