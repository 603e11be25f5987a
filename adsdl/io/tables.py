"""Reads tables of numbers as people save them, and writes plain ones."""

import contextlib
import csv
import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from adsdl.io.atomic import replacing

MAX_FILE_BYTES = 500_000_000
# The usual names of a column of standard errors, as a regular expression.
ERROR_NAMES = r"e|err(or)?s?|sig(ma)?|σ|std(d?ev|err)?|sd(ev)?|sem|unc(ertainty)?|delta|δ"

_TOP_LINES = 20
_COMMENT = re.compile(r"(?:#|!|//|^[ \t]*(?:%|```)).*", re.MULTILINE)
_SPREADSHEET_ERROR = re.compile(r"#(?:VALUE!|DIV/0!|N/A|REF!|NUM!|NAME\?|NULL!)")  # no comment
_BLANK = ' \t,;"\xa0'
_PAIR = re.compile(r"\( *([-+.\d][-+.\deEdD]*) *, *([-+]?)([.\d][-+.\deEdD]*) *\)")  # (re, im)
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])(?:[dD]|(?=[-+]\d{3}$))")
_DECIMAL_COMMA = re.compile(r"[-+−]?\d*,\d+(?:[eEdD][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")
# Numbers that are not read, as "1 318,2" or "0.775(1)". A column of them must not pass for text.
_DRESSED_NUMBER = re.compile(
    r"[-+−]?(?:\d{1,3}(?:[\s'’.,]\d{3})+(?:[.,]\d+)?|[\d.,]+ ?\([\d.,]+\)(?:[eE][-+]?\d+)?)"
)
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
    cells: list[str]
    values: list[Any]  # NaN for a missing cell, and None for text

    @property
    def numbers(self) -> int:
        pairs = zip(self.cells, self.values, strict=True)
        return sum(value is not None and cell.lower() not in _MISSING for cell, value in pairs)

    @property
    def words(self) -> int:
        return self.values.count(None)


def read_table(path: str | os.PathLike[str], *, ragged: bool = False) -> Table:
    """Parse a text file. Only a `ragged` table may have rows that stop early.

    Columns of text, and empty ones, are left out.
    """
    name = os.fspath(path)
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise _error(name, f"it is above the limit of {MAX_FILE_BYTES // 10**6} MB; bin the data.")
    texts = Path(path).read_text(encoding="utf-8-sig", errors="replace").split("\n")
    # The top of the file shows its layout. NumPy reads the rest if it is plain, as most is.
    if len(texts) > 2 * _TOP_LINES and not ragged:
        with contextlib.suppress(ValueError):
            return _with_plain_rows(_table_of(name, texts[:_TOP_LINES], ragged), texts)
    return _table_of(name, texts, ragged)


def _with_plain_rows(top: Table, texts: list[str]) -> Table:
    """The whole table. Raises ValueError unless each row is just the numbers that `top` has."""
    first = int(top.lines[0])
    rows = texts[first - 1 : -1 if texts[-1] == "" else None]
    separator = next((mark for mark in ";," if mark in rows[0]), None)
    numbers = np.loadtxt(rows, delimiter=separator, comments=None, ndmin=2)
    if len(numbers) != len(rows) or not np.array_equal(numbers[: len(top.numbers)], top.numbers):
        raise ValueError("not plain")
    return replace(top, numbers=numbers, lines=first + np.arange(len(rows)))


def _table_of(name: str, texts: list[str], ragged: bool) -> Table:
    content = _SPREADSHEET_ERROR.sub("nan", "\n".join(texts))
    bodies = _COMMENT.sub("", _PAIR.sub(_as_complex, content)).split("\n")
    filled = [(number, body) for number, body in enumerate(bodies, 1) if body.strip(_BLANK)]
    separator = _separator([body for _, body in filled[:: len(filled) // 8 + 1]])
    lines = [_parsed(number, body, separator) for number, body in filled]

    first = _first_row(name, lines)
    repeats = [line.cells for line in lines[:first]]  # of the header, where files were joined
    rows = [line for line in lines[first:] if line.cells not in repeats]
    columns, text_columns, width = _columns(
        rows if ragged else rows[:: len(rows) // 200 + 1], ragged
    )
    if not columns:
        raise _error(name, "it has no column of numbers.", rows[0].number)
    for line in rows:
        if line.words or len(line.cells) != width:
            _check_row(name, line, text_columns, width, ragged)
            line.cells.extend([""] * (width - len(line.cells)))
            line.values.extend([np.nan] * (width - len(line.values)))
    if separator != "," or '"' in content:
        _check_commas(name, rows, columns, separator)

    headers = []
    for text in reversed(texts[: rows[0].number - 1]):
        text = text.lstrip("#!%/ ")
        for names in (_split(text, separator), _split(_UNIT_GAP.sub("", text), None)):
            if len(names) == width or (len(names) > width and separator and separator in text):
                names = [names[column] for column in columns]
            if len(names) == len(columns):
                headers.append(tuple(names))
                break
    leading = [column for column in text_columns if column < columns[0]]
    return Table(
        name,
        np.array([[line.values[column] for column in columns] for line in rows]),
        np.array([line.number for line in rows]),
        tuple(line.cells[leading[0]] for line in rows) if leading else (),
        tuple(headers),
    )


def _columns(rows: list[_Line], ragged: bool) -> tuple[list[int], list[int], int]:
    """The columns of numbers, the columns of text, and the width of a whole row."""
    widths = Counter(len(line.cells) for line in rows)
    width = max(widths) if ragged else max(widths, key=lambda width: (widths[width], width))
    numeric, text = [], []
    for column in range(width):
        cells = [
            (line.cells[column], line.values[column]) for line in rows if column < len(line.cells)
        ]
        words = sum(value is None and not _DRESSED_NUMBER.fullmatch(cell) for cell, value in cells)
        numbers = sum(cell.lower() not in _MISSING for cell, _ in cells) - words
        if words > numbers:
            text.append(column)
        elif numbers:
            numeric.append(column)
    return numeric, text, width


def _check_row(path: str, line: _Line, text_columns: list[int], width: int, ragged: bool) -> None:
    for column, value in enumerate(line.values):
        if value is None and column not in text_columns:
            cell = line.cells[column][:40]
            cause = f"{cell!r} is not a number; mend it, or start the line with #."
            if _DRESSED_NUMBER.fullmatch(cell):
                cause = f"write {cell!r} with no grouping, and any error in a column of its own."
            raise _error(path, cause, line.number)
    if len(line.cells) != width and not ragged:
        cause = f"this row has {len(line.cells)} column(s), and most have {width}."
        raise _error(path, cause, line.number)


def _error(path: str, cause: str, line: int | None = None) -> ValueError:
    return ValueError(f"{path}: {cause}" if line is None else f"{path}, line {line}: {cause}")


def _as_complex(pair: re.Match[str]) -> str:
    return f"{pair[1]}{pair[2] or '+'}{pair[3]}j"


def _separator(bodies: list[str]) -> str | None:
    """The separator that leaves the most numbers and the least text. None is any white space."""

    def fitness(separator: str | None) -> float:
        lines = [_parsed(0, body, separator) for body in bodies]
        # Splitting "1,5;2,5" at commas finds numbers too, but leaves digits in a cell of text.
        broken = sum(
            value is None and cell[0] in "+-.0123456789"
            for line in lines
            for cell, value in zip(line.cells, line.values, strict=True)
        )
        return sum(line.numbers for line in lines) - broken

    return max((";", "\t", "|", None, ","), key=fitness)


def _parsed(number: int, body: str, separator: str | None) -> _Line:
    cells = _split(body, separator)
    return _Line(number, cells, [_number(cell) for cell in cells])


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
    sample = [line for line in lines[:: len(lines) // 200 + 1] if line.numbers]
    if not sample:
        raise _error(path, "it has no rows of numbers. It must be a plain text table, in UTF-8.")
    usual = sample[len(sample) // 2]

    def is_row(line: _Line) -> bool:
        steps = line.values[1:]
        names_samples = len(steps) > 5 and steps in (list(range(k, k + len(steps))) for k in (0, 1))
        if names_samples and line.cells[0] not in ("0", "-1"):  # as in "config, 0, 1, 2, ..."
            return False
        extra_words = line.words - usual.words
        enough = max(2 * extra_words, usual.numbers / 2) if extra_words > 0 else 1
        return line.numbers >= enough or (line.numbers == extra_words == 1 == usual.numbers - 1)

    for index, line in enumerate(lines):
        # A title may be mostly numbers. A header right under it shows that it is one.
        under = lines[index + 1 : index + 3]
        is_title = len(under) == 2 and not under[0].numbers and line.words != usual.words
        if is_row(line) and not is_title:
            return index
    return lines.index(usual)


def _check_commas(path: str, rows: list[_Line], columns: list[int], separator: str | None) -> None:
    """A comma within a number must be a decimal comma beyond doubt."""
    commas = [(line, line.cells[i]) for line in rows for i in columns if "," in line.cells[i]]
    has_points = bool(commas) and any("." in line.cells[i] for line in rows for i in columns)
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
