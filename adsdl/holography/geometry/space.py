"""What a geometry is at each z, before any mode is solved for."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from adsdl.engine.arrays import as_array
from adsdl.holography.data.tower import as_spin
from adsdl.holography.geometry.curves import Function, Warp
from adsdl.io.figures import BLUE, VERMILION, panels

Z_LABEL = "$z$ (GeV$^{-1}$)"


class Space:
    """The functions of z that follow from a dilaton Φ and a warp factor A. See `Geometry`."""

    dilaton: Function
    warp: Function
    z_max: float
    boundary: str

    @property
    def wall(self) -> float | None:
        """`z_max` if the space ends there."""
        return None if self.boundary == "open" else self.z_max

    def deformation(self, z: ArrayLike) -> Any:
        """A + ln z: how far the warp factor is from pure AdS."""
        if isinstance(self.warp, Warp):
            return self.warp.deformation(z)
        return self.warp(z) + np.log(z)

    def background(self, z: ArrayLike, spin: int = 1) -> Any:
        """B = Φ − (2S−1)A, the one function that the modes of a spin feel."""
        return self.dilaton(z) - (2 * as_spin(spin) - 1) * self.warp(z)

    def regular_part(self, spin: float) -> Function:
        """The function b = B − (2S−1) ln z, which stays finite at z = 0."""

        def b(z: Any) -> Any:
            with np.errstate(all="ignore"):
                return self.dilaton(z) - (2 * spin - 1) * self.deformation(z)

        return b

    def potential(self, z: ArrayLike, spin: int = 1) -> Any:
        """V = B′²/4 − B″/2 in GeV², for which −ψ″ + Vψ = m²ψ with ψ = e^(−B/2) v."""
        z, power = as_array("z", z, ndim=None), 2 * as_spin(spin) - 1
        step = 2e-4 * z
        below, at, above = self.regular_part(spin)(np.array([z - step, z, z + step]))
        slope = (above - below) / (2 * step) + power / z
        curvature = (above - 2 * at + below) / step**2 - power / z**2
        return slope**2 / 4 - curvature / 2

    def plot(self, ax: Any = None) -> Any:
        """Draw Φ and A + ln z, to the wall or over half of the open space; returns the axes."""
        (ax,) = panels(ax, 1, (4.8, 3.6))
        z = np.linspace(0.0, self.wall or self.z_max / 2, 401)[1:]
        ax.plot(z, self.dilaton(z), color=BLUE, label=r"$\Phi$")
        ax.plot(z, self.deformation(z), "--", color=VERMILION, label=r"$A + \ln z$")
        self.draw_wall(ax)
        ax.set(xlabel=Z_LABEL, ylabel="background", xlim=(0, None))
        ax.legend(frameon=False)
        return ax

    def draw_wall(self, ax: Any) -> None:
        """Mark the wall on axes of z, if there is one."""
        if self.wall:
            ax.axvline(self.wall, color="black", label=f"{self.boundary.title()} wall")
