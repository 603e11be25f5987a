"""The result of `reconstruct_many`: spectra over momenta or temperatures."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adsdl.engine.arrays import Array, as_array
from adsdl.engine.quadrature import common_grid, span_of_weight
from adsdl.io.archive import Saveable
from adsdl.io.figures import literal, panels
from adsdl.spectral.results.regridding import resampled
from adsdl.spectral.results.spectrum import Spectrum

_POINTS = 1001


class Series(list[Any], Saveable):
    """A list of spectra, with the exception in the place of a fit that failed.

    `omega` is one grid for all, and `rho` has a row for each on it, NaN where a fit failed.
    """

    def saved_form(self) -> list[Any]:
        """With the text of each exception."""
        return [result if isinstance(result, Spectrum) else str(result) for result in self]

    @classmethod
    def of_saved(cls, results: tuple[Any, ...]) -> Self:
        return cls(RuntimeError(own) if isinstance(own, str) else own for own in results)

    @property
    def _spectra(self) -> list[Spectrum]:
        if not (spectra := [result for result in self if isinstance(result, Spectrum)]):
            raise ValueError("No fit of this series succeeded.")
        return spectra

    @property
    def omega(self) -> Array:
        """Their own grid if they share one. Else one that spans all, and is fine where any is."""
        grids = [spectrum.omega for spectrum in self._spectra]
        is_shared = all(np.array_equal(grid, grids[0]) for grid in grids)
        return grids[0] if is_shared else common_grid(grids, _POINTS)

    @property
    def rho(self) -> NDArray[Any]:
        """As (fits, grid), or (fits, grid, n, n). Peaks too narrow for it keep their weight."""
        return self._on_one_grid([spectrum.rho for spectrum in self._spectra])

    def band(self, level: float = 0.68) -> tuple[NDArray[Any], NDArray[Any]]:
        """The low and high edges, each shaped like `rho`."""
        low, high = zip(*(spectrum.band(level) for spectrum in self._spectra), strict=True)
        return self._on_one_grid(low), self._on_one_grid(high)

    def _on_one_grid(self, curves: Any) -> NDArray[Any]:
        omega, rows = self.omega, []
        for spectrum, curve in zip(self._spectra, curves, strict=True):
            is_own = np.array_equal(spectrum.omega, omega)
            rows.append(curve if is_own else resampled(curve.T, spectrum.omega, omega).T)
        stacked = np.full((len(self), *rows[0].shape), np.nan, np.result_type(*rows))
        stacked[[isinstance(result, Spectrum) for result in self]] = rows
        return stacked

    def _traces(self) -> Array:
        rho = self.rho
        return rho if rho.ndim == 2 else np.einsum("sjaa->sj", rho).real

    def plot(
        self, ax: Any = None, *, at: ArrayLike | None = None, label: str = "", unit: str = ""
    ) -> Any:
        """Draw ρ, or its trace, as a colour map, and return the axes.

        `at` is the momentum or temperature of each fit, and `label` its name.
        """
        places = np.arange(len(self)) if at is None else as_array("at", at)
        if len(places) != len(self):
            raise ValueError(f"at has {len(places)} values for {len(self)} spectra.")
        (ax,), omega, rho = panels(ax, 1, (6, 4.5)), self.omega, self._traces()
        # A few sharp peaks must not leave all else dark, nor far tails make it small.
        top, order = np.nanquantile(np.abs(rho), 0.995), np.argsort(places, kind="stable")
        style = (
            {"cmap": "magma", "vmin": 0}
            if self._spectra[0].positive
            else {"cmap": "RdBu_r", "vmin": -top}
        )
        mesh = ax.pcolormesh(places[order], omega, rho[order].T, vmax=top, rasterized=True, **style)
        ax.figure.colorbar(mesh, ax=ax, label="ρ(ω)", extend="max")
        ax.set_ylim(span_of_weight(omega, np.nansum(np.abs(rho), axis=0), 0.01))
        ax.set(xlabel=literal(label) or "fit", ylabel=f"ω [{literal(unit)}]" if unit else "ω")
        return ax

    def to_table(self) -> dict[str, Array]:
        """Named columns: ω, and each fit's ρ or trace."""
        return {"omega": self.omega} | {f"rho_{i}": row for i, row in enumerate(self._traces())}
