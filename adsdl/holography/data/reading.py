"""Reads towers from a small table."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from adsdl.engine.arrays import Array
from adsdl.holography.data.fields import Field
from adsdl.holography.data.tower import Tower
from adsdl.io.tables import ERROR_NAMES, Table, read_table

_UNITS = {"gev": 1.0, "mev": 1e-3}
_HEAVIEST = 100.0  # GeV; a larger number with no unit is probably in MeV

_ERROR = f"{ERROR_NAMES}|±|pm"
_NAMES = {
    "masses": r"m|mn|mass|masses",
    "decay_constants": r"f|fn|fv|decay|decayconst|decayconstants?",
    "spin": r"s|j|spin",
    "levels": r"n|nr|levels?|radial",
}
_ERROR_OF = {"masses": "errors", "decay_constants": "decay_errors"}
_BARE_ERROR = "error of its neighbour"
_UNNAMED = ("masses", "errors", "decay_constants", "decay_errors")
_REMEDY = "name the columns in a header, from spin, level, mass, error, f and f_error."


def read_towers(
    path: str | os.PathLike[str],
    *,
    unit: str | None = None,
    spin: int | None = None,
    field: str = "vector",
) -> tuple[Tower, ...]:
    """The towers in a table with one level a row, one for each spin. See docs/geometry.md.

    A header names the columns: mass, and any of error, f, f_error, spin and level (from 0). With
    no header they are mass and error, then perhaps f and its error.

    Parameters
    ----------
    unit
        "GeV" or "MeV", for columns whose name does not say, as in `mass[MeV]`. By default GeV.
    spin
        For a table with no such column. By default 1.
    field
        Of all the rows, as in `Tower`.
    """
    if unit is not None and str(unit).lower() not in _UNITS:
        raise ValueError(f"unit must be 'GeV' or 'MeV', not {unit!r}.")
    kind = Field.of(field, spin)
    table = read_table(path, ragged=True)
    if np.iscomplexobj(table.numbers):
        raise table.error("it holds complex numbers; masses and decay constants are real.")
    index, units = _columns(table)
    if "spin" in index and spin is not None:
        raise table.error("it has a column of spins, so the option spin does not apply.")
    _check_cells(table, index, least_spin=min(kind.spin, 1))
    columns = {role: table.numbers[:, column] for role, column in index.items()}
    for role, factor in _factors(table, index, units, unit and unit.lower()).items():
        columns[role] = factor * columns[role]

    spins = columns.pop("spin", np.full(len(table.lines), kind.spin))
    order = np.argsort(columns.get("levels", columns["masses"]), kind="stable")
    return tuple(
        _tower(table, columns, order[spins[order] == s], int(s), field) for s in np.unique(spins)
    )


def read_tower(
    path: str | os.PathLike[str],
    *,
    unit: str | None = None,
    spin: int | None = None,
    field: str = "vector",
) -> Tower:
    """The one tower in a table, as for `read_towers`."""
    towers = read_towers(path, unit=unit, spin=spin, field=field)
    if len(towers) > 1:
        spins = [tower.spin for tower in towers]
        raise ValueError(f"{os.fspath(path)}: it holds the spins {spins}; use read_towers.")
    return towers[0]


def _columns(table: Table) -> tuple[dict[str, int], dict[str, str]]:
    """The column of each argument of `Tower`, and the units that the header gives."""
    for header in table.headers:
        roles = _roles(header)
        if "masses" not in roles:
            continue
        for name, role in zip(header, roles, strict=True):
            # An unknown column is skipped, unless it could be an error that would then be lost.
            if role is None and re.search(r"err|unc|sig|%", name.lower()):
                raise table.error(f"the column {name!r} is not understood; {_REMEDY}")
            if role and roles.count(role) > 1:
                raise table.error(f"several columns hold {role}, such as {name!r}; keep one.")
        index = {role: column for column, role in enumerate(roles) if role}
        counts_from_one = "levels" in index and table.numbers[:, index["levels"]].min() == 1
        if counts_from_one and "level" not in header[index["levels"]].lower():
            raise table.error(
                f"its column {header[index['levels']]!r} starts at 1, but the ground state is "
                "level 0. Renumber it, or name it level if the ground state is really missing."
            )
        found = {role: re.search("[kmgt]ev", header[index[role]].lower()) for role in index}
        return index, {role: match[0] for role, match in found.items() if match}

    width, first = table.numbers.shape[1], table.numbers[:, 0]
    could_count = width > 1 and (first == np.round(first)).all() and (first < 10).all()
    if width not in (1, 2, 4) or could_count:
        raise table.error(
            f"its {width} columns could mean several things, and no header fits them; {_REMEDY}"
        )
    return dict(zip(_UNNAMED, range(width), strict=False)), {}


def _roles(header: Sequence[str]) -> list[str | None]:
    """A bare "error" belongs to the value before it, or else to the one that has no error yet."""
    roles = [_role(name) for name in header]
    for column in range(len(roles)):
        if roles[column] == _BARE_ERROR:
            owners = [*reversed(roles[:column]), *roles[column:]]
            errors = [_ERROR_OF[role] for role in owners if role in _ERROR_OF]
            roles[column] = next((error for error in errors if error not in roles), "errors")
    return roles


def _role(name: str) -> str | None:
    bare = re.sub(r"(in[\W_]*)?[kmgt]ev|[^\w±%]|_", "", name.lower().replace("+-", "±"))
    for role, pattern in _NAMES.items():
        if re.fullmatch(pattern, bare):
            return role
    for role, of_error in _ERROR_OF.items():
        if re.fullmatch(rf"(d|{_ERROR})({_NAMES[role]})|({_NAMES[role]})({_ERROR})", bare):
            return of_error
    return _BARE_ERROR if re.fullmatch(rf"({_ERROR})\d?", bare) else None


def _check_cells(table: Table, index: dict[str, int], least_spin: int) -> None:
    """Only a decay constant and its error may be missing."""
    for role, column in index.items():
        cells = table.numbers[:, column]
        if role in ("spin", "levels"):
            least = least_spin if role == "spin" else 0
            good = np.isfinite(cells) & (cells == np.round(cells)) & (cells >= least)
            table.require(good, column, f"{role} must be integers from {least}.")
            continue
        good = np.isfinite(cells) & (cells > 0)
        if role.startswith("decay"):
            if "decay_constants" not in index:
                raise table.error(f"it has errors of decay constants but no values; {_REMEDY}")
            unmeasured = np.isnan(table.numbers[:, index["decay_constants"]])
            good = np.where(unmeasured, np.isnan(cells), good)
        table.require(good, column, f"{role} must be above zero, with every value and error given.")
    for role, of_error in _ERROR_OF.items():
        if role in index and of_error in index:
            too_large = table.numbers[:, index[of_error]] > 1e3 * table.numbers[:, index[role]]
            table.require(~too_large, index[of_error], f"that is no error of {role}; {_REMEDY}")


def _factors(
    table: Table, index: dict[str, int], units: dict[str, str], unit: str | None
) -> dict[str, float]:
    """To GeV. An error is in the unit of its value, and a decay constant in that of the masses."""
    if unknown := set(units.values()) - set(_UNITS):
        raise table.error(f"its header has the unit {unknown.pop()}; write GeV or MeV.")
    if unit and units.get("masses", unit) != unit:
        raise table.error(f"its header has masses in {units['masses']}, against the option unit.")
    if not unit and "masses" not in units:
        table.require(
            table.numbers[:, index["masses"]] < _HEAVIEST,
            index["masses"],
            "is that MeV? Say so in a header, as mass[MeV], or with the option unit.",
        )
    of_masses = units.get("masses", unit or "gev")
    of_decays = units.get("decay_constants", of_masses)
    defaults = zip(_UNNAMED, (of_masses, of_masses, of_decays, of_decays), strict=True)
    factors = {role: _UNITS[units.get(role, own)] for role, own in defaults if role in index}
    masses = factors["masses"] * table.numbers[:, index["masses"]]
    for role in factors.keys() - {"masses"}:
        table.require(
            ~(factors[role] * table.numbers[:, index[role]] >= masses),
            index[role],
            f"{role} must be below the mass. Give each column its unit in a header, as f[MeV].",
        )
    return factors


def _tower(table: Table, columns: dict[str, Array], rows: Any, spin: int, field: str) -> Tower:
    """The chosen rows, which are in rising order."""
    for role in columns.keys() & {"levels", "masses"}:
        if (repeated := np.diff(columns[role][rows]) <= 0).any():
            cause = f"the {role} of spin {spin} must differ, and masses must rise with the level."
            raise table.error(cause, rows[1 + np.argmax(repeated)])
    chosen: dict[str, Any] = {role: column[rows] for role, column in columns.items()}
    if np.isnan(chosen.get("decay_constants", 0.0)).all():
        chosen |= {"decay_constants": None, "decay_errors": None}
    tags = {table.tags[row] for row in rows} if table.tags else set()
    name = tags.pop() if len(tags) == 1 else Path(table.path).stem
    try:
        return Tower(**chosen, spin=spin, name=name, field=field)
    except ValueError as error:
        raise table.error(str(error)) from None
