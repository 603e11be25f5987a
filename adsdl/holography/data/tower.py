"""A tower: the radial excitations of one meson, as measured."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adsdl.engine.arrays import Array, as_array, as_count, first_entry
from adsdl.io.archive import Saveable, storable
from adsdl.io.report import aligned, with_error

MAX_SPIN = 50
MAX_LEVELS = 200
_EXTREME = 1e45  # the solver looks for a geometry's length over 60 decades either way


@storable
@dataclass(frozen=True, eq=False, init=False, repr=False)
class Tower(Saveable):
    """Masses, and perhaps decay constants, of the levels of one spin.

    `tower[:2]` and `tower[[0, 2]]` are towers of the chosen entries, which keep their `levels`.

    Parameters
    ----------
    masses
        In GeV, rising.
    errors
        Standard errors of the masses, one for each or one for all.
    spin
        An integer from 1.
    levels
        The radial number n of each mass, with 0 for the ground state. By default 0, 1, 2, ...
    decay_constants, decay_errors
        In GeV, for spin 1. NaN marks a decay constant that is not measured.
    name
        A label for reports and figures.
    """

    masses: Array
    errors: Array | None
    spin: int
    levels: NDArray[np.int64]
    decay_constants: Array | None
    decay_errors: Array | None
    name: str

    def __init__(
        self,
        masses: ArrayLike,
        errors: ArrayLike | None = None,
        spin: int = 1,
        levels: ArrayLike | None = None,
        decay_constants: ArrayLike | None = None,
        decay_errors: ArrayLike | None = None,
        name: str = "",
    ) -> None:
        masses = as_array("masses", masses)
        if not 1 <= masses.size <= MAX_LEVELS:
            raise ValueError(f"masses has {masses.size} entries; give 1 to {MAX_LEVELS}.")
        _require_positive("masses", masses)
        _require_rising("masses", masses)
        if not 1 / _EXTREME < masses[0] <= masses[-1] < _EXTREME:
            raise ValueError(f"masses must lie between {1 / _EXTREME} and {_EXTREME}; use GeV.")
        spin = as_spin(spin)
        if errors is not None:
            errors = _errors_of(masses, "errors", errors)
        decay_constants, decay_errors = _decay_columns(masses, spin, decay_constants, decay_errors)
        fields = {
            "masses": masses,
            "errors": errors,
            "spin": spin,
            "levels": _levels_of(masses, levels),
            "decay_constants": decay_constants,
            "decay_errors": decay_errors,
            "name": str(name),
        }
        vars(self).update(fields)

    @property
    def label(self) -> str:
        """The name, or the spin if there is none."""
        return self.name or f"spin {self.spin}"

    def __len__(self) -> int:
        return len(self.masses)

    def __getitem__(self, chosen: int | slice | Sequence[int] | NDArray[Any]) -> "Tower":
        rows = np.atleast_1d(np.arange(len(self))[chosen])
        columns = {name: v[rows] for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        fields: dict[str, Any] = vars(self) | columns
        return Tower(**fields)

    def __repr__(self) -> str:
        title = f"Tower {self.name}".rstrip()
        columns = self.masses, self.errors, self.decay_constants, self.decay_errors
        return f"{title}, spin {self.spin}\n{level_table(self.levels, *columns)}"


def level_table(
    levels: Iterable[int],
    masses: Array,
    errors: Array | None,
    decay_constants: Array | None,
    decay_errors: Array | None,
) -> str:
    """Levels as text, one a row."""
    cells = [["level", *map(str, levels)]]
    columns = {
        "mass (GeV)": (masses, errors),
        "decay constant (GeV)": (decay_constants, decay_errors),
    }
    for heading, (values, sizes) in columns.items():
        if values is not None:
            pairs = zip(values, 0 * values if sizes is None else sizes, strict=True)
            cells.append([heading, *("-" if np.isnan(v) else with_error(v, e) for v, e in pairs)])
    return aligned(zip(*cells, strict=True))


def as_spin(spin: Any) -> int:
    """`spin` as an integer that the equation of motion covers."""
    return as_count("spin", spin, most=MAX_SPIN)


def _require_positive(name: str, values: Array) -> None:
    if (bad := values <= 0).any():
        raise ValueError(f"{name} must be above zero, but {first_entry(name, values, bad)}.")


def _require_rising(name: str, values: NDArray[Any]) -> None:
    if (bad := np.diff(values, prepend=-np.inf) <= 0).any():
        raise ValueError(
            f"{name} must rise strictly, but {first_entry(name, values, bad)}; "
            "list each level once, lowest first."
        )


def _column(masses: Array, name: str, value: ArrayLike) -> Array:
    column = as_array(name, value, allow_nan=True)
    if column.shape != masses.shape:
        raise ValueError(
            f"{name} has {column.size} entries and masses has {masses.size}; give one for each "
            "mass (NaN for a decay constant that is not measured)."
        )
    return column


def _errors_of(values: Array, name: str, errors: ArrayLike) -> Array:
    """One positive error for each value, and NaN where the value is."""
    errors = as_array(name, errors, ndim=None, allow_nan=True)
    errors = _column(values, name, np.full(values.shape, errors) if errors.ndim == 0 else errors)
    errors[np.isnan(values)] = np.nan
    if (bad := np.isnan(errors) & ~np.isnan(values)).any():
        raise ValueError(f"{first_entry(name, errors, bad)}; give every measured value an error.")
    _require_positive(name, errors)
    return errors


def _levels_of(masses: Array, levels: ArrayLike | None) -> NDArray[np.int64]:
    if levels is None:
        return np.arange(masses.size, dtype=np.int64)
    levels = _column(masses, "levels", levels)
    if (bad := ~np.isin(levels, np.arange(MAX_LEVELS))).any():
        raise ValueError(
            f"levels must be integers from 0 (the ground state) to {MAX_LEVELS - 1}, "
            f"but {first_entry('levels', levels, bad)}."
        )
    whole = levels.astype(np.int64)
    _require_rising("levels", whole)
    return whole


def _decay_columns(
    masses: Array, spin: int, constants: ArrayLike | None, errors: ArrayLike | None
) -> tuple[Array | None, Array | None]:
    if constants is None:
        if errors is not None:
            raise ValueError("decay_errors were given without decay_constants; give both.")
        return None, None
    constants = _column(masses, "decay_constants", constants)
    _require_positive("decay_constants", constants)
    if spin != 1 and not np.isnan(constants).all():
        raise ValueError(f"decay_constants are defined for spin 1, not {spin}; leave them out.")
    return constants, None if errors is None else _errors_of(constants, "decay_errors", errors)
