"""Reads a correlator from a text file."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adsdl.engine.arrays import as_array, as_positive
from adsdl.io.tables import Table, read_table
from adsdl.spectral.data.columns import (
    ROLES,
    SKIP,
    given_roles,
    guessed_roles,
    named_roles,
    role_of,
)
from adsdl.spectral.data.correlator import Correlator

_SAMPLE_NAME = re.compile(r"|#|n|no\.?|i|id|index|cfg|conf(ig(uration)?)?|sample|traj(ectory)?|bin")


def read_correlator(
    path: str | os.PathLike[str],
    *,
    columns: str | Sequence[str | None] | None = None,
    x_scale: float = 1.0,
    noise: float | None = None,
    covariance: str | os.PathLike[str] | None = None,
    samples: str | None = None,
    tag: str | None = None,
    x: ArrayLike | None = None,
) -> Correlator:
    """A table with one point a row, or with one sample a row. See docs/files.md.

    Parameters
    ----------
    columns
        What the columns hold, in order, such as "x,value,-". The names are x, value, error, imag
        and imag_error, and "-" skips one. By default the header says, or three columns are x,
        value, error.
    x_scale
        Multiplies x: β, for times saved in units of β.
    noise
        One standard error for all points, where the file has none.
    covariance
        A file with the covariance matrix, or with rows of i, j, value.
    samples
        "raw", "jackknife" or "bootstrap": each row is one sample. A table of more than five
        columns is taken as raw samples by default.
    tag
        Keeps the rows that start with this text, in a file that holds several correlators.
    x
        The points at which samples were taken. By default 0, 1, 2 and so on.
    """
    x_scale = as_positive("x_scale", x_scale)
    table = _rows_tagged(read_table(path), tag)
    roles = given_roles(table, columns) if columns is not None else None
    if roles is None and samples is None:
        roles = named_roles(table)
        if x_scale == 1 and any(
            re.search(r"/\s*(beta|β)", name.lower())
            for header in table.headers[:1]
            for name in header
            if role_of(name) == "x"
        ):
            raise table.error("its header gives times in units of β; set the option x_scale to β.")
    is_samples = samples is not None or (roles is None and table.numbers.shape[1] > len(ROLES))
    options = (
        {"columns": columns, "noise": noise, "covariance": covariance} if is_samples else {"x": x}
    )
    for name, value in options.items():
        if value is not None:
            layout = "one sample a row" if is_samples else "one point a row"
            raise table.error(f"it is read as {layout}, so the option {name} does not apply.")

    if is_samples:
        points, rows = _samples(table, x, is_declared=samples is not None)
        notes = ["Each row was read as one raw sample."] if samples is None else []
        build = partial(Correlator.from_samples, points * x_scale, rows, samples or "raw")
    else:
        notes = []
        if roles is None:
            roles = guessed_roles(table, noise is not None)
            notes = [f"The columns were read as {', '.join(roles)}."] if len(roles) > 3 else []
        points, values, errors = _points(table, roles)
        if noise is not None and (errors is not None or covariance is not None):
            raise table.error("it has errors already, so the option noise does not apply.")
        errors = errors if noise is None else as_positive("noise", noise)
        matrix = None if covariance is None else _read_covariance(covariance)
        build = partial(Correlator, points * x_scale, values, errors, matrix)
    try:
        data = build()
    except ValueError as error:
        raise table.error(str(error)) from None
    label = table.tags[0] if len(set(table.tags)) == 1 else Path(path).name
    return replace(data, label=label, notes=tuple(notes))


def _rows_tagged(table: Table, tag: str | None) -> Table:
    """The rows of one correlator. Tags that never repeat only name the rows."""
    tags = [text.casefold() for text in table.tags]
    listed = ", ".join(list(dict.fromkeys(table.tags))[:8]) or "none"
    if tag is None:
        if 1 < len(set(tags)) < len(tags):
            raise table.error(f"its rows have several tags ({listed}); choose with the option tag.")
        return table
    if tag.casefold() not in tags:
        raise table.error(f"no row has the tag {tag!r}; its tags are {listed}.")
    kept = np.array([text == tag.casefold() for text in tags])
    return replace(table, numbers=table.numbers[kept], lines=table.lines[kept], tags=(tag,))


def _require_finite(table: Table, columns: Sequence[int]) -> None:
    for column in columns:
        table.require(
            np.isfinite(table.numbers[:, column]), column, "a cell is empty or not finite."
        )


def _points(table: Table, roles: Sequence[str]) -> tuple[Any, Any, Any]:
    """x, values and errors."""
    index = {role: column for column, role in enumerate(roles) if role != SKIP}
    _require_finite(table, list(index.values()))
    cells: dict[str, Any] = {}
    for role, column in index.items():
        numbers = table.numbers[:, column]
        cells[role] = numbers if numbers.imag.any() else numbers.real
        if role.endswith("error"):
            table.require(
                (numbers.real >= 0) & (numbers.real.any() or role == "imag_error"),
                column,
                "an error must be above zero, or zero for a few exact points. If this column "
                "holds something else, say so with the option columns.",
            )
    values, errors = cells["value"], cells.get("error")
    if "imag" in cells:
        values = values + 1j * cells["imag"]
    if "imag_error" in cells:
        if errors is None or "imag" not in cells:
            raise table.error("a column imag_error needs the columns imag and error too.")
        errors = errors + 1j * cells["imag_error"]
    return cells["x"], values, errors


def _samples(
    table: Table, x: ArrayLike | None, is_declared: bool
) -> tuple[NDArray[Any], NDArray[Any]]:
    """x and the samples, without a row or a column that only counts them."""
    numbers = table.numbers
    _require_finite(table, range(numbers.shape[1]))
    name = table.headers[0][0].lower() if table.headers else None
    has_top_axis = _is_axis(numbers[0, 1:]) and not _is_axis(numbers[-1, 1:])
    side = numbers[int(has_top_axis) :, 0]
    counts = len(side) > 2 and (np.diff(side.real) > 0).all() and (side == np.round(side)).all()
    if counts or (len(side) > 7 and _is_axis(side)):
        if not (counts and (is_declared or (name is not None and _SAMPLE_NAME.fullmatch(name)))):
            raise table.error(
                "its first column rises steadily, so it may hold x or may count the samples. For "
                "x, name the columns with the option columns; for a count, give the option samples."
            )
        numbers = numbers[:, 1:]
    if has_top_axis:
        x, numbers = numbers[0].real if x is None else x, numbers[1:]
    if x is None and table.headers:
        named = [
            re.fullmatch(r"\D*?(-?[\d.]+)\)?", text)
            for text in table.headers[0][-numbers.shape[1] :]
        ]
        if all(match and not match[0].lower().startswith(("col", "v", "x")) for match in named):
            x = [match[1] for match in named if match]
    return as_array("x", np.arange(numbers.shape[1]) if x is None else x), numbers


def _is_axis(numbers: NDArray[Any]) -> bool:
    """Whether these rise in equal steps, as times and frequencies do and measurements do not."""
    steps = np.diff(numbers.real)
    return len(steps) > 1 and steps[0] > 0 and bool(np.allclose(steps, steps[0], rtol=1e-3, atol=0))


def _read_covariance(path: str | os.PathLike[str]) -> NDArray[Any]:
    table = read_table(path)
    numbers = table.numbers
    _require_finite(table, range(numbers.shape[1]))
    if numbers.shape[0] == numbers.shape[1]:
        return numbers
    if numbers.shape[1] == 3 and (numbers[:, :2] == np.round(numbers[:, :2])).all():
        labels, index = np.unique(numbers[:, :2], return_inverse=True)
        size, (i, j) = len(labels), index.reshape(-1, 2).T
        if len(numbers) in (size * size, size * (size + 1) // 2):
            matrix = np.full((size, size), np.nan, dtype=numbers.dtype)
            matrix[j, i] = numbers[:, 2]
            matrix[i, j] = numbers[:, 2]
            return matrix
    raise table.error(
        f"it has {numbers.shape[0]} rows of {numbers.shape[1]}; a covariance must be square, or "
        "list i, j, value for every pair."
    )
