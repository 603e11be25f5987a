"""A function of ω with its uncertainty: bands, integrals and smearing."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from adsdl.engine.arrays import Array, as_array, as_positive, as_probability
from adsdl.engine.draws import covariance_of_draws
from adsdl.engine.quadrature import starts_at_zero, trapezoid_weights
from adsdl.io.archive import Saveable, storable
from adsdl.io.figures import BLUE, draw_band, literal, panels
from adsdl.io.report import with_error
from adsdl.spectral.data.observables import correlated

_ROWS_AT_ONCE = 256  # bounds the memory that smearing takes


class Estimate(NamedTuple):
    """A value with its standard error. It prints as 0.41620(12)."""

    value: float
    error: float

    def __str__(self) -> str:
        return with_error(self.value, self.error)


def standard_error(deviations: Array) -> float:
    """The σ of a Gaussian wide enough for both 68% and 90% of the deviations; deaf to outliers."""
    return float(np.max(np.quantile(np.abs(deviations), [0.683, 0.9]) / [1, 2]))


@storable
@dataclass(frozen=True, eq=False, repr=False)
class Curve(Saveable):
    """`rho` on `omega`, with `draws`: equally likely curves, one a row."""

    omega: Array
    rho: Array
    draws: Array

    def band(self, level: float = 0.68) -> tuple[Array, Array]:
        """The low and high edge of the band that holds the truth with probability `level`."""
        level = as_probability("level", level)
        tails = [(1 - level) / 2, (1 + level) / 2]
        # These quantiles hold a further draw with the stated chance, however few there are.
        low, high = np.quantile(self.draws, tails, axis=0, method="weibull")
        return np.clip(low, 0, self.rho), np.maximum(high, self.rho)

    def integral(self, function: Callable[[Array], Any] | ArrayLike = 1.0) -> Estimate:
        """∫ f(ω) ρ(ω) dω, for a function f or its values on `omega`. By default, the norm.

        Where f diverges at ω = 0 and ρ vanishes there, as in ∫ ρ/ω, their product's limit is used.
        """
        value, deviations = self._integrated(function)
        return Estimate(value, standard_error(deviations))

    def to_gvar(self, *functions: Callable[[Array], Any] | ArrayLike) -> Any:
        """The `integral` of each function, as gvars that are correlated with each other.

        One function gives one gvar, and none gives the norm.
        """
        values, deviations = zip(*map(self._integrated, functions or [1.0]), strict=True)
        errors = np.array([standard_error(own) for own in deviations])
        covariance = covariance_of_draws(np.transpose(deviations), errors)
        objects = correlated("gvar", np.array(values), covariance)
        return objects if len(functions) > 1 else objects[0]

    def _integrated(self, function: Callable[[Array], Any] | ArrayLike) -> tuple[float, Array]:
        """The estimate's integral, and how far each draw's lies from it."""
        with np.errstate(divide="ignore", invalid="ignore"):
            given = function(self.omega.copy()) if callable(function) else function
        if np.shape(given) not in ((), self.omega.shape):
            raise ValueError(f"function must give one value for each of {len(self.omega)} omega.")
        values = np.array(np.broadcast_to(given, self.omega.shape))
        weights = trapezoid_weights(self.omega)
        if self.omega[0] == 0 == self.rho[0] and not np.isfinite(values[0]):
            values[0], weights[1] = 0, weights[1] + weights[0]
        weights *= as_array("function(omega)", values)
        value = float(self.rho @ weights)
        return value, self.draws @ weights - value

    def smeared(self, width: float) -> Curve:
        """The convolution with a unit Gaussian whose standard deviation is `width`."""
        width = as_positive("width", width)
        curves = np.vstack([self.rho, self.draws])
        result = np.empty_like(curves)
        for start in range(0, len(self.omega), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            centres = self.omega[rows]
            first, last = np.searchsorted(self.omega, centres[[0, -1]] + [-8 * width, 8 * width])
            near = slice(max(first - 1, 0), last + 1)
            result[:, rows] = curves[:, near] @ _gaussian_weights(self.omega[near], centres, width)
        return Curve(self.omega, result[0], result[1:])

    def over_omega(self) -> Curve:
        """ρ/ω, as for a conductivity or a viscosity, on a grid that starts at ω = 0."""
        if self.omega[0] < 0:
            raise ValueError(
                f"over_omega is for a response at ω ≥ 0, but omega starts at {self.omega[0]:g}."
            )
        omega = self.omega[self.omega > 0]
        curves = np.vstack([self.rho, self.draws])[:, self.omega > 0] / omega
        # ρ/ω is even, so it is a parabola near zero. A grid that starts far out says ρ = 0 below.
        lever = 1 / ((omega[1] / omega[0]) ** 2 - 1)
        limit = np.maximum(curves[:, 0] + lever * (curves[:, 0] - curves[:, 1]), 0)
        curves = np.column_stack([limit * starts_at_zero(self.omega), curves])
        return Curve(np.append(0, omega), curves[0], curves[1:])

    def plot(self, ax: Any = None, *, unit: str = "", label: str = "", colour: str = BLUE) -> Any:
        """Draw ρ with its 68% and 95% bands, and return the axes. `unit` is that of ω."""
        (ax,) = panels(ax, 1, (6, 4))
        ax.plot(self.omega, self.rho, color=colour, label=literal(label) or "ρ")
        for level, alpha in ((0.68, 0.3), (0.95, 0.12)):
            name = "" if label else f"{level:.0%} band"
            draw_band(ax, self.omega, *self.band(level), colour, alpha=alpha, label=name)
        ax.set(xlabel=f"ω [{literal(unit)}]" if unit else "ω", ylabel="ρ(ω)")
        ax.set_xlim(self.omega[0], self.omega[-1])
        ax.legend(frameon=False)
        return ax

    def to_table(self) -> dict[str, Array]:
        """Named columns: ω, ρ and the edges of the 68% and 95% bands."""
        columns = {"omega": self.omega, "rho": self.rho}
        for percent in (68, 95):
            columns[f"low{percent}"], columns[f"high{percent}"] = self.band(percent / 100)
        return columns

    def __repr__(self) -> str:
        span = f"{self.omega[0]:.4g} to {self.omega[-1]:.4g}"
        return f"ρ on {len(self.omega)} points from ω = {span}, with norm {self.integral()}"


def _gaussian_weights(omega: Array, centres: Array, width: float) -> Array:
    """W such that ρ @ W is ρ smeared at `centres`.

    The trapezoid rule, or the exact integral of straight lines if a cell is wider than `width`.
    """
    t = (omega[:, None] - centres) / width
    density = np.exp(-0.5 * t**2) / np.sqrt(2 * np.pi)
    step = np.diff(omega)[:, None] / width
    lower, upper = density[:-1] * step / 2, density[1:] * step / 2
    if step.max() > 1:
        mass = np.diff(ndtr(t), axis=0)
        upper = (-np.diff(density, axis=0) - t[:-1] * mass) / step
        lower = mass - upper
    return np.pad(lower, ((0, 1), (0, 0))) + np.pad(upper, ((1, 0), (0, 0)))
