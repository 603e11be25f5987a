"""A user's own formula for the geometry, with named parameters."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from adsdl.engine.arrays import Array, as_array
from adsdl.holography.geometry.curves import Function, UserFunction
from adsdl.holography.geometry.geometry import Geometry
from adsdl.io.archive import storable

_STEP = 1e-5  # for differences of the user's formula, relative to each parameter


@dataclass(frozen=True)
class GeometryModel:
    """A family of geometries, for `fit_geometry(..., model=)`.

    Parameters
    ----------
    dilaton, warp
        Φ and A as in `Geometry`, with the parameters as further arguments, by name:
        `lambda z, kappa: (kappa * z) ** 2`. Each takes only those that it needs.
    priors
        A Gaussian (mean, standard deviation) for each parameter. The fit starts at the means, and
        the evidence depends on the widths.
    z_max, boundary
        A wall as in `Geometry`. `z_max` may be the name of a parameter.
    """

    dilaton: Callable[..., Any] | None = None
    priors: Mapping[str, tuple[float, float]] | None = None
    warp: Callable[..., Any] | None = None
    z_max: float | str | None = None
    boundary: str | None = None


class ParametricModel:
    """A checked `GeometryModel`, whose parameters count standard deviations from the means."""

    def __init__(self, model: GeometryModel) -> None:
        example = '{"kappa": (0.4, 0.2)}'
        if not isinstance(model.priors, Mapping) or not model.priors:
            raise ValueError(f"priors must be a dict such as {example}, not {model.priors!r}.")
        self.model, self.names = model, list(model.priors)
        for name, prior in model.priors.items():
            pair = as_array(f"priors[{name!r}]", prior, ndim=None)
            if pair.shape != (2,) or pair[1] <= 0:
                raise ValueError(
                    f"priors[{name!r}] must be (mean, standard deviation > 0), not {prior!r}."
                )
        self.means, self.widths = np.array(list(model.priors.values()), dtype=float).T
        self.takes = {role: self._arguments(role) for role in ("dilaton", "warp")}
        used = {*self.takes["dilaton"], *self.takes["warp"], model.z_max}
        if isinstance(model.z_max, str) and model.z_max not in self.names:
            raise ValueError(f"z_max names the parameter {model.z_max!r}; add it to priors.")
        if unused := [name for name in self.names if name not in used]:
            raise ValueError(f"priors has {unused}, which neither dilaton, warp nor z_max takes.")
        if model.z_max is None and model.boundary not in (None, "open"):
            raise ValueError(f"boundary={model.boundary!r} needs a wall; give z_max too.")
        boundary = "open" if model.z_max is None else model.boundary
        self.at_means = Geometry(*self._ingredients(0 * self.means, np.finfo(float).max), boundary)

    def _arguments(self, role: str) -> list[str]:
        function = getattr(self.model, role)
        if function is None:
            return []
        if not callable(function):
            raise ValueError(f"{role} must be a function of z and parameters, not {function!r}.")
        names = []
        for argument in list(inspect.signature(function).parameters.values())[1:]:
            if argument.kind is argument.VAR_KEYWORD:
                return self.names
            if argument.name in self.names:
                names.append(argument.name)
            elif argument.default is argument.empty:
                raise ValueError(f"{role} takes {argument.name!r}; add it to priors.")
        return names

    def priors(self) -> tuple[Array, Array, dict[str, Array]]:
        """One unit Gaussian, in the form of `SmoothModel.priors`."""
        return np.ones((1, len(self.names))), np.zeros(1), {}

    def values(self, parameters: Array) -> dict[str, float]:
        return dict(zip(self.names, (self.means + self.widths * parameters).tolist(), strict=True))

    def geometry(self, parameters: Array, z_max: float) -> Geometry:
        """`z_max` serves if the model has no wall."""
        return self.at_means.varied(*self._ingredients(parameters, z_max))

    def _ingredients(self, parameters: Array, z_max: float) -> tuple[Any, Any, float]:
        """The dilaton, the warp and `z_max`."""
        model, values = self.model, self.values(parameters)

        def bound(role: str) -> Function | None:
            function, given = getattr(model, role), {k: values[k] for k in self.takes[role]}
            return function and UserFunction(role, lambda z: function(z, **given))

        wall = values[model.z_max] if isinstance(model.z_max, str) else model.z_max
        return bound("dilaton"), bound("warp"), z_max if wall is None else wall

    def sampler(self, z: Array, spin: float, wall: float | None) -> "ParametricSampler":
        return ParametricSampler(self, z, spin, wall)

    def linearised(self, parameters: Array, z_max: float) -> "Neighbours":
        """The geometries a small step away, which can be saved where the formula cannot."""
        steps = _STEP * np.clip(np.abs(parameters + self.means / self.widths), 1e-2, 10.0)
        moves = np.diag(steps)
        sides = [[self.geometry(parameters + s * move, z_max) for move in moves] for s in (1, -1)]
        return Neighbours(tuple(sides[0]), tuple(sides[1]), steps)


@storable
@dataclass(frozen=True, eq=False)
class Neighbours:
    """A model near one point: the geometries a step above and below it in each parameter."""

    above: tuple[Geometry, ...]
    below: tuple[Geometry, ...]
    steps: Array

    def sampler(self, z: Array, spin: float, wall: float | None) -> "ParametricSampler":
        return ParametricSampler(self, z, spin, wall)

    def linearised(self, parameters: Array, z_max: float) -> "Neighbours":
        return self


@dataclass(frozen=True)
class ParametricSampler:
    """The model at fixed points. If these were laid out for a `wall`, they move with it."""

    model: Any
    z: Array
    spin: float
    wall: float | None

    def forward(self, parameters: Array) -> tuple[Array, float]:
        """b at the points, and the factor by which the wall has stretched them."""
        return self._sample(self.model.geometry(parameters, self.z.max()))

    def backward(self, parameters: Array) -> tuple[Array, Array]:
        """∂b/∂θ, points by parameters, and ∂ ln(stretch)/∂θ.

        Only the user's formula is differenced; the levels' own derivatives are exact.
        """
        near = self.model.linearised(parameters, self.z.max())
        above, below = (
            np.array([np.append(b, np.log(stretch)) for b, stretch in map(self._sample, side)])
            for side in (near.above, near.below)
        )
        slopes = (above - below).T / (2 * near.steps)
        return slopes[:-1], slopes[-1]

    def _sample(self, geometry: Geometry) -> tuple[Array, float]:
        stretch = geometry.z_max / self.wall if self.wall else 1.0
        return geometry.regular_part(self.spin)(stretch * self.z), stretch
