"""A family's value of each measurement on fixed meshes, with their Jacobian."""

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.holography.fit.measurements import Measurements
from adsdl.holography.fit.models.family import Family
from adsdl.holography.observables.observable import Plan


class Misfit:
    """Holds meshes that suit the geometry at `parameters`: converged ones, unless `quick`.

    `offsets` are added to the values, to make up for the known errors of quick meshes.
    """

    def __init__(
        self, family: Family, data: Measurements, parameters: Array, quick: bool = False
    ) -> None:
        self.family, self.data, self.at = family, data, b""
        self.rows: Array | None = None
        self.reason = "check the model."
        self.offsets = np.zeros(len(data.values))
        geometry = family.geometry(parameters)
        self.plans = [
            Plan.of(group.observable, geometry, _tolerance(data), quick).for_derivatives()
            for group in data.groups
        ]

    def values(self, parameters: Array) -> Array:
        """NaN where the model cannot be solved, which makes Gauss-Newton take a shorter step."""
        if parameters.tobytes() == self.at:
            return self.fitted + self.offsets
        self.at, self.rows = parameters.tobytes(), None
        self.fitted: Array = np.empty(len(self.data.values))
        try:
            with np.errstate(all="ignore"):
                self.geometry = self.family.geometry(parameters)
                for plan, (_, entries, places) in zip(self.plans, self.data.groups, strict=True):
                    self.fitted[entries] = plan.forward(self.geometry)[places]
        except (ValueError, IndexError) as error:  # the second if a mesh has lost some levels
            self.fitted[:], self.reason = np.nan, str(error)
        return self.fitted + self.offsets

    def jacobian(self, parameters: Array) -> Array:
        self.values(parameters)
        if self.rows is None:
            self.rows = np.empty((len(self.data.values), parameters.size))
            for plan, (_, entries, places) in zip(self.plans, self.data.groups, strict=True):
                self.rows[entries] = self.family.jacobian(parameters, self.geometry, plan)[places]
        return self.rows

    def failure(self) -> ValueError:
        """The error for a fit that cannot go on."""
        return ValueError(f"The model's values or their derivatives are not finite: {self.reason}")


def converged_values(family: Family, data: Measurements, parameters: Array) -> Array:
    """The family's value of each measurement, on meshes that resolve it."""
    geometry, fitted = family.geometry(parameters), np.empty(len(data.values))
    for observable, entries, places in data.groups:
        fitted[entries] = observable.converged(geometry, _tolerance(data))[places]
    return fitted


def _tolerance(data: Measurements) -> float:
    """The values come out to about 30 times this, far inside their errors."""
    return min(1e-8, 1e-5 * data.finest)
