"""The atlas as it ships: every solved spectrum as a template of unit weight and size."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from adsdl.engine.arrays import Array
from adsdl.engine.quadrature import trapezoid_weights
from adsdl.spectral.atlas.templates import FREE, POSITIVE, Template, mean_of, size_of, template_of

PATH = Path(__file__).with_name("atlas.npz")
_STEPS = 512  # of a stored integer, for each unit of a logarithm


class Atlas(NamedTuple):
    """A row for each template."""

    classes: NDArray[np.str_]
    origins: NDArray[Any]
    log_values: Array
    log_gaps: Array
    anchors: NDArray[Any]

    def template(self, row: int) -> Template:
        return Template(self.log_values[row], self.log_gaps[row], int(self.anchors[row]))


def entry_of(omega: Array, rho: Array, origin: int) -> Template:
    """A solver's spectrum, at unit weight and size."""
    # A continuum with no end would decide both; the solvers put their features near ω = 1.
    seen = 1 / (1 + (omega / 4) ** 6) if origin == POSITIVE else np.ones(len(omega))
    masses = trapezoid_weights(omega) * rho * seen
    if origin == FREE:
        omega = omega - mean_of(omega, rho)
    size = size_of(omega, rho * seen)
    return template_of(omega / size, rho * size / masses.sum(), origin, seen)


def save(classes: Mapping[str, tuple[int, list[Template]]]) -> None:
    """Write the origin and the templates of each class."""
    rows = [(name, origin, *one) for name, (origin, many) in classes.items() for one in many]
    names, origins, values, gaps, anchors = map(np.array, zip(*rows, strict=True))
    values, gaps = (np.round(_STEPS * logs).astype(np.int16) for logs in (values, gaps))
    np.savez_compressed(PATH, **Atlas(names, origins, values, gaps, anchors)._asdict())


@functools.cache
def load() -> Atlas:
    with np.load(PATH) as file:
        atlas = Atlas(**file)
    return atlas._replace(log_values=atlas.log_values / _STEPS, log_gaps=atlas.log_gaps / _STEPS)
