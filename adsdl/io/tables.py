"""Reads tables of numbers as people save them, and writes plain ones."""

import csv
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adsdl.io.atomic import replacing

MAX_FILE_BYTES = 500_000_000

_COMMENT = re.compile(r"#|!|//|^\s*%")
_PAIR = re.compile(r"\(\s*([-+.\d][-+.\deEdD]*)\s*,\s*([-+]?)([.\d][-+.\deEdD]*)\s*\)")  # (re, im)
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])(?:[dD]|(?=[-+]\d{3}$))")
_DECIMAL_COMMA = re.compile(r"[-+−]?\d*,\d+(?:[eEdD][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
_UNIT_GAP = re.compile(r"\s+(?=[(\[])")  # "mass [GeV]" is one name
_MISSING = {"", "-", "--", "—", "–", "na", "n/a"}


@dataclass(frozen=True)
class Table:
    """The numbers in a file, with what surrounded them."""

    path: str
    numbers: NDArray[Any]  # (rows, columns); complex if any cell is, and NaN for a missing cell
    lines: NDArray[np.int64]  # each row's line in the file, from 1
    tags: tuple[str, ...]  # the text that starts each row, if any does
    headers: tuple[tuple[str, ...], ...]  # lines above with a name for each column, nearest first

    def error(self, cause: str, row: int | None = None) -> ValueError:
        """An error that names the file and, given a row, its line."""
        return _error(self.path, cause, None if row is None else int(self.lines[row]))

    def require(self, good: NDArray[np.bool_], column: int, cause: str) -> None:
        """Raise for the first row that is not `good`, and quote its cell in `column`."""
        if not good.all():
            row = int(np.argmin(good))
            raise self.error(f"column {column + 1} holds {self.numbers[row, column]}; {cause}", row)


class _Line(NamedTuple):
    number: int
    text: str
    cells: list[str]
    values: list[Any]  # None where a cell is not a number


def read_table(path: str | os.PathLike[str], *, ragged: bool = False) -> Table:
    """Parse a text file. Only a `ragged` table may have rows that stop early."""
    name = os.fspath(path)
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise _error(name, f"it is above the limit of {MAX_FILE_BYTES // 10**6} MB; bin the data.")
    texts = Path(path).read_text(encoding="utf-8-sig", errors="replace").split("\n")
    bodies = [_PAIR.sub(_as_complex, _COMMENT.split(text, 1)[0]) for text in texts]
    filled = [(number, body) for number, body in enumerate(bodies, 1) if body.strip(' \t,;"\xa0')]
    separator = _separator([body for _, body in filled[-200:]])
    lines = []
    for number, body in filled:
        cells = _split(body, separator)
        lines.append(_Line(number, body.strip(), cells, [_number(cell) for cell in cells]))

    # Columns that are empty from top to bottom are a spreadsheet's margin.
    rows = lines[_first_row(name, lines) :]
    rows = [
        line for line in rows if line.cells not in (above.cells for above in lines[: -len(rows)])
    ]
    margin = min(next(i for i, cell in enumerate(line.cells + ["end"]) if cell) for line in rows)
    is_tagged = all(line.values[margin : margin + 1] == [None] for line in rows[:2])
    start = margin + is_tagged
    widths = Counter(len(line.cells) for line in rows)
    width = max(widths) if ragged else widths.most_common(1)[0][0]
    for line in rows:
        if None in line.values[start:]:
            cell = line.cells[line.values.index(None, start)]
            raise _error(
                name,
                f"{cell[:40]!r} is not a number; mend it, or start the line with #.",
                line.number,
            )
        if len(line.cells) != width and not ragged:
            counts = f"{len(line.cells) - margin} columns, and most have {width - margin}"
            raise _error(name, f"this row has {counts}.", line.number)
    _check_commas(name, rows, start, separator)

    numbers = np.array(
        [line.values[start:] + [np.nan] * (width - len(line.cells)) for line in rows]
    )
    headers = []
    for text in reversed(texts[: rows[0].number - 1]):
        text = text.lstrip("#!%/ ")
        for names in (_split(text, separator)[margin:], _split(_UNIT_GAP.sub("", text), None)):
            if len(names) in (width - start, width - margin):
                headers.append(tuple(names[start - width :]))
                break
    tags = tuple(line.cells[margin] for line in rows) if is_tagged else ()
    return Table(name, numbers, np.array([line.number for line in rows]), tags, tuple(headers))


def _error(path: str, cause: str, line: int | None = None) -> ValueError:
    return ValueError(f"{path}: {cause}" if line is None else f"{path}, line {line}: {cause}")


def _as_complex(pair: re.Match[str]) -> str:
    return f"{pair[1]}{pair[2] or '+'}{pair[3]}j"


def _separator(bodies: list[str]) -> str | None:
    """The separator under which the most cells are numbers. None stands for any white space."""

    def numbers_under(separator: str | None) -> int:
        rows = [_split(body, separator) for body in bodies[:: len(bodies) // 20 + 1]]
        # A comma that leaves two numbers in a cell, as in "1,5 2,5", is no separator.
        rows = [[_number(cell) for cell in row] for row in rows]
        return sum(
            len(row)
            for row in rows
            if None not in row[1:] and not (separator == "," and row[0] is None and len(row) == 2)
        )

    return max((";", "\t", "|", None, ","), key=numbers_under)


def _split(body: str, separator: str | None) -> list[str]:
    if separator is None:
        return [cell.strip("\"'") for cell in body.split()]
    cells = (
        next(csv.reader([body], delimiter=separator, skipinitialspace=True), [])
        if '"' in body
        else body.split(separator)
    )
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _number(cell: str) -> float | complex | None:
    try:
        return float(cell)
    except ValueError:
        if cell.lower() in _MISSING:
            return np.nan
    cell = cell.replace("−", "-")
    if _DECIMAL_COMMA.fullmatch(cell):
        cell = cell.replace(",", ".")
    cell = _FORTRAN_EXPONENT.sub("e", cell)
    try:
        return complex(cell.replace("i", "j")) if re.search(r"\d[ijJ]\)?$", cell) else float(cell)
    except ValueError:
        return None


def _first_row(path: str, lines: list[_Line]) -> int:
    """Where the titles and the header end. A damaged row must not pass for a title."""

    def share_of_numbers(line: _Line) -> float:
        values = [value for cell, value in zip(line.cells, line.values, strict=True) if cell]
        return sum(value is not None for value in values) / max(len(values), 1)

    numeric = [index for index, line in enumerate(lines) if share_of_numbers(line) >= 0.5]
    if not numeric:
        raise _error(path, "it has no rows of numbers. It must be a plain text table, in UTF-8.")
    usual = Counter(len(lines[index].cells) for index in numeric).most_common(1)[0][0]
    is_tagged = lines[numeric[len(numeric) // 2]].values[0] is None
    for index, line in enumerate(lines):
        starts_with_text = line.values[0] is None
        if index in numeric[:50]:
            # A title may hold numbers, as in "run 7" or "beta 10 20".
            is_title = len(line.cells) < min(3, usual) if is_tagged else line.cells[0][:1].isalpha()
            if not (starts_with_text and is_title):
                return index
        elif line.cells[0] and not starts_with_text and len(line.cells) == usual:
            return index
    return numeric[0]


def _check_commas(path: str, rows: list[_Line], start: int, separator: str | None) -> None:
    """A comma within a number must be a decimal comma beyond doubt."""
    commas = [
        (line, cell)
        for line in rows
        if "," in line.text
        for cell in line.cells[start:]
        if "," in cell
    ]
    has_points = bool(commas) and any("." in cell for line in rows for cell in line.cells[start:])
    may_group = separator != ";" and all(_THOUSANDS.fullmatch(cell) for _, cell in commas)
    if commas and (has_points or may_group):
        line, cell = commas[0]
        raise _error(
            path,
            f"the comma in {cell!r} could mark decimals or thousands; write every number with a "
            "decimal point and no grouping.",
            line.number,
        )


def write_table(path: str | os.PathLike[str], columns: Mapping[str, ArrayLike]) -> None:
    """Named columns as text, under a commented header; with commas if `path` ends in .csv."""
    is_csv = Path(path).suffix.lower() == ".csv"
    separator, comment = (",", "") if is_csv else (" ", "# ")
    numbers = np.column_stack(list(columns.values()))
    with replacing(path) as file:
        np.savetxt(
            file,
            numbers,
            "%.12g",
            separator,
            header=separator.join(columns),
            comments=comment,
            encoding="utf-8",
        )
