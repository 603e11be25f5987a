"""A fitted geometry, with its errors and predictions."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from adsdl.engine.arrays import Array, as_array, as_count, first_entry
from adsdl.engine.blas import single_threaded_blas
from adsdl.holography.data.tower import MAX_LEVELS, Tower, as_spin, level_table
from adsdl.holography.fit.figures import draw_geometry, draw_potentials, draw_values
from adsdl.holography.fit.misfit import FINEST_ERROR, Measurements, SpinLevels, dense_mesh
from adsdl.holography.fit.parametric_model import Neighbours
from adsdl.holography.fit.smooth_model import SCALES, SmoothModel
from adsdl.holography.galerkin import levels_forward
from adsdl.holography.geometry.geometry import Geometry
from adsdl.holography.geometry.solver import Solution
from adsdl.io.archive import Saveable, storable
from adsdl.io.figures import panels
from adsdl.io.report import aligned, remarks, with_error

QUANTITIES = ("dilaton", "warp", "background")


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Saveable):
    """The lowest levels of a spin, in GeV, with standard errors. NaN as in `Modes`."""

    spin: int
    masses: Array
    mass_errors: Array
    decay_constants: Array
    decay_errors: Array

    def __repr__(self) -> str:
        decays = (self.decay_constants, self.decay_errors) if self.spin == 1 else (None, None)
        table = level_table(range(len(self.masses)), self.masses, self.mass_errors, *decays)
        notes = ["a level without a mass is not bound."] if np.isnan(self.masses).any() else []
        return "\n".join([f"Predicted levels of spin {self.spin}", table, *remarks(notes, [])])


@storable
@dataclass(frozen=True, eq=False, repr=False)
class GeometryFit(Saveable):
    """The result of `fit_geometry`.

    Attributes
    ----------
    fitted
        The geometry's value of each entry of `measured`: tower by tower, the masses and then
        the measured decay constants.
    log_evidence
        ln probability density of the data, in Laplace's approximation. Compare it between models
        fitted to the same towers with the same `mass_floor`. NaN if the fit did not converge.
    parameters, parameter_errors
        Of a `GeometryModel`, by name.
    scales
        Of the default smooth prior, averaged by their evidence.
    linearised, coordinates, covariance
        The model, its internal parameters and their covariance, from which all errors follow.
    """

    towers: tuple[Tower, ...]
    geometry: Geometry
    fitted: Array
    log_evidence: float
    parameters: Mapping[str, float]
    parameter_errors: Mapping[str, float]
    scales: Mapping[str, float]
    linearised: SmoothModel | Neighbours
    coordinates: Array
    covariance: Array
    mass_floor: float
    seed: int
    status: str
    warnings: tuple[str, ...]

    @functools.cached_property
    def measured(self) -> Measurements:
        """The fitted data as flat arrays, with the errors that were used."""
        return Measurements.of(self.towers, self.mass_floor)

    @property
    def residuals(self) -> Array:
        """(fitted − measured) / error."""
        return (self.fitted - self.measured.values) / self.measured.errors

    @property
    def chi2(self) -> float:
        return float(self.residuals @ self.residuals)

    @property
    def points(self) -> int:
        return len(self.fitted)

    @property
    def spins(self) -> list[int]:
        return sorted({tower.spin for tower in self.towers})

    @property
    def warp_is_held(self) -> bool:
        """Whether A was kept at pure AdS, because one spin fixes only B."""
        return not self.parameters and len(self.spins) == 1

    def error(self, z: ArrayLike, of: str = "dilaton", spin: int | None = None) -> Array:
        """The standard error at `z` of Φ, A or B: `of` "dilaton", "warp" or "background".

        B is that of `spin`, by default the lowest fitted.
        """
        if of not in QUANTITIES:
            raise ValueError(f"of must be one of {QUANTITIES}, not {of!r}.")
        z, spin = as_array("z", z, ndim=None), self._spin(spin)
        if (z < 0).any():
            raise ValueError(f"z must not be negative, but {first_entry('z', z, z < 0)}.")
        # A user's A + ln z has no value at z = 0 itself.
        points = np.maximum(z.ravel(), 1e-12 * self.geometry.z_max)

        def slopes(spin: float) -> Array:
            return self.linearised.sampler(points, spin, None).backward(self.coordinates)[0]

        if of == "background":
            return self._spread(slopes(spin)).reshape(z.shape)
        # b = Φ − (2S−1)(A + ln z), so spin ½ gives Φ, and its difference from spin 1 gives A.
        dilaton = slopes(self.spins[0] if self.warp_is_held else 0.5)
        if of == "warp":
            return self._spread((dilaton - slopes(1)) * (not self.warp_is_held)).reshape(z.shape)
        return self._spread(dilaton).reshape(z.shape)

    def band(
        self, z: ArrayLike, of: str = "dilaton", spin: int | None = None, level: float = 0.68
    ) -> tuple[Array, Array]:
        """The lower and upper edge of the band that holds probability `level`; see `error`."""
        if not 0 < level < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.68, not {level!r}.")
        half = ndtri((1 + level) / 2) * self.error(z, of, spin)
        arguments = (z, self._spin(spin)) if of == "background" else (z,)
        centre = getattr(self.geometry, of)(*arguments)
        return centre - half, centre + half

    def predict(self, spin: int | None = None, count: int = 6) -> Prediction:
        """The lowest `count` levels of any spin (by default the lowest fitted), with errors.

        The errors include the freedom that the prior leaves where the data say nothing.
        """
        spin, count = self._spin(spin), as_count("count", count, most=MAX_LEVELS)
        values, errors = np.full((2, 2, count), np.nan)
        with single_threaded_blas():
            solution = self.geometry.solution(spin, count)
            if isinstance(solution, Solution):
                mesh, found = dense_mesh(solution), len(solution.levels.masses)
                levels = SpinLevels(self.linearised, mesh, self.geometry.wall, found, spin == 1)
                solved = levels.hold(levels_forward(mesh, solution.b, found)).reshape(-1, found)
                spread = self._spread(levels.backward(self.coordinates)).reshape(-1, found)
                values[: len(solved), :found], errors[: len(solved), :found] = solved, spread
        return Prediction(spin, values[0], errors[0], values[1], errors[1])

    def plot(self, ax: Any = None) -> Any:
        """Draw the geometry with bands, the potentials with their levels, and the residuals.

        Takes up to three axes, or makes them, and returns them.
        """
        axes = panels(ax, 3, (13.0, 3.9))
        modes = [self.geometry.modes(*wanted) for wanted in sorted(self.measured.counts().items())]
        draw_geometry(axes[0], modes, self.band, self.warp_is_held)
        for panel in axes[1:2]:
            draw_potentials(panel, modes)
        for panel in axes[2:]:
            draw_values(panel, self.towers, self.measured, self.fitted)
        return np.array(axes) if ax is None else ax

    def to_table(self) -> dict[str, Array]:
        """Columns z, Phi, Phi_error, A and A_error, on 400 points up to `geometry.z_max`."""
        z = np.linspace(0.0, self.geometry.z_max, 401)[1:]
        return {
            "z": z,
            "Phi": self.geometry.dilaton(z),
            "Phi_error": self.error(z, "dilaton"),
            "A": self.geometry.warp(z),
            "A_error": self.error(z, "warp"),
        }

    def summary(self) -> dict[str, Any]:
        """The headline numbers, ready for JSON."""
        data = self.measured
        columns = {
            "tower": [self.towers[index].label for index in data.towers],
            "spin": data.spins.tolist(),
            "level": data.levels.tolist(),
            "quantity": data.quantities(),
            "measured": data.values.tolist(),
            "error": data.errors.tolist(),
            "fitted": self.fitted.tolist(),
        }
        names = ("chi2", "points", "log_evidence", "mass_floor", "seed", "status")
        return {name: getattr(self, name) for name in names} | {
            "z_max": self.geometry.z_max,
            "values": [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ],
            "parameters": dict(self.parameters),
            "parameter_errors": dict(self.parameter_errors),
            "scales": dict(self.scales),
            "notes": self.notes,
            "warnings": list(self.warnings),
        }

    @property
    def notes(self) -> list[str]:
        """What was assumed."""
        notes, floor = [], f"{100 * self.mass_floor:g}%"
        if self.warp_is_held:
            notes.append("one spin fixes only B, so A is held at pure AdS.")
        if not self.parameters and not self.measured.is_decay.any():
            notes.append(
                "masses alone do not fix a geometry; the bands show what the prior allows."
            )
        given = [(t.errors, t.masses) for t in self.towers if t.errors is not None]
        if any((errors < self.mass_floor * masses).any() for errors, masses in given):
            notes.append(f"mass errors were raised to the floor of {floor}.")
        bare_decays = [t.decay_constants is not None for t in self.towers if t.decay_errors is None]
        if len(given) < len(self.towers) or any(bare_decays):
            notes.append(f"values without errors were given an error of {floor}.")
        if (self.measured.errors <= FINEST_ERROR * self.measured.values).any():
            notes.append(f"relative errors were raised to {FINEST_ERROR:g}, the fit's limit.")
        return notes

    def __repr__(self) -> str:
        rows = [["tower", "spin", "level", "quantity", "measured (GeV)", "fitted", "σ"]]
        for entry, sigmas in zip(self.summary()["values"], self.residuals, strict=True):
            *labels, measured, error, fitted = entry.values()
            shown = with_error(fitted, error)
            shown = shown[: shown.index("(")] + shown[shown.index(")") + 1 :]
            rows.append([*labels, with_error(measured, error), shown, f"{sigmas:+z.1f}"])
        lines = [
            f"Geometry fit: χ² = {self.chi2:.2f} for {self.points} points, "
            f"ln evidence = {self.log_evidence:.1f}, {self.status}",
            aligned(rows),
        ]
        if self.parameters:
            pairs = zip(self.parameters.items(), self.parameter_errors.values(), strict=True)
            lines += ["Parameters", aligned([name, with_error(v, e)] for (name, v), e in pairs)]
        else:
            length, amplitude, of_warp = (self.scales[name] for name in SCALES)
            lines.append(
                f"Prior chosen by evidence: length {length:.2f}, amplitude {amplitude:.2f}"
                + ("" if self.warp_is_held else f", for the warp {of_warp:.2f}")
            )
        return "\n".join(lines + remarks(self.notes, self.warnings))

    def _spin(self, spin: int | None) -> int:
        return self.spins[0] if spin is None else as_spin(spin)

    def _spread(self, rows: Array) -> Array:
        """The standard error of quantities with these gradients."""
        return np.sqrt(np.maximum(np.einsum("ip,ip->i", rows @ self.covariance, rows), 0.0))
