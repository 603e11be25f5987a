"""Works out what each column of a correlator's table holds."""

import re
from collections.abc import Sequence

from adsdl.io.tables import ERROR_NAMES, Table

ROLES = ("x", "value", "error", "imag", "imag_error")
SKIP = "-"
_REMEDY = f"name them in order with the option columns, from {', '.join(ROLES)} and - (skip)."

_X = r"x|t|tau|τ|time|timeslice|nt|p|q|k|momentum|i?(w|ω|omega|nu|ν)[nmₙ]?|freq|frequency|matsubara"
_VALUE = (
    r"y|f|[gcd](tau|τ|t|p|i?wn?|2pt)?|gf|green|val|values?|corr|correlator|propagator|mean|avg|data"
)
_PROSE = {"vs", "versus", "of", "for", "and", "at", "from", "in", "the", "with"}


def role_of(name: str) -> str | None:
    """The role that a column's usual name stands for."""
    bare = re.sub(r"\[.*?\]|(?<=\w)\((?![gcd]\)).*?\)", "", name.strip(), flags=re.IGNORECASE)
    words = re.findall(r"[^\W_]+", bare.lower().replace("/beta", "").replace("/β", ""))
    if re.fullmatch(_X, "".join(words)) or words in (["imaginary", "time"], ["euclidean", "time"]):
        return "x"
    match = re.fullmatch(
        rf"(?P<error>{ERROR_NAMES}|d(?=.)|standard(error|deviation))??(?P<part>re|real|im|imag|imaginary)?"
        rf"({_VALUE})?(?P<later_part>re|real|im|imag)?(part)?(?P<later_error>{ERROR_NAMES})?",
        "".join(words),
    )
    if not words or not match:
        return None
    is_error = match["error"] or match["later_error"]
    if (match["part"] or match["later_part"] or "").startswith("im"):
        return "imag_error" if is_error else "imag"
    return "error" if is_error else "value"


def named_roles(table: Table) -> list[str] | None:
    """The roles that the table's header gives, or None if it has no header to go by."""
    for header in table.headers:
        found = [role_of(name) for name in header]
        if not any(found) or _PROSE & {name.lower() for name in header}:
            continue
        if found.count("error") == 2 and "imag" in found:  # Each part has its own "error".
            found[len(found) - 1 - found[::-1].index("error")] = "imag_error"
        known = [role for role in found if role]
        if len(set(known)) == len(known):
            if {"x", "value", "error"} <= set(known) or (
                None not in found and {"x", "value"} <= set(known)
            ):
                return [role or SKIP for role in found]
            usual = ROLES[: len(header)]
            if len(header) <= 3 and all(
                role in (None, own) for role, own in zip(found, usual, strict=True)
            ):
                if re.search(r"var|rel|%|weight", header[-1].lower()) is None or len(header) < 3:
                    return list(usual)
            elif len(header) == 3 and len(known) == 2 and set(known) < set(usual):
                return [role or (set(usual) - set(known)).pop() for role in found]
        if len(header) <= len(ROLES):
            raise table.error(
                f"the header {' '.join(header)!r} does not say which columns hold x, the value "
                f"and its standard error; {_REMEDY}"
            )
    return None


def guessed_roles(table: Table, has_noise: bool) -> list[str]:
    """The one usual layout that suits the numbers. With `has_noise` it needs no errors."""
    width = table.numbers.shape[1]
    if width == 2 or (width == 3 and not has_noise):
        return list(ROLES[:width])
    is_positive = [bool((column >= 0).all() and column.any()) for column in table.numbers.real.T]
    if width == 4 and is_positive[3] and not is_positive[2]:
        return ["x", "value", "imag", "error"]
    if width == 5 and is_positive[4] and is_positive[2] != is_positive[3]:
        middle = ["error", "imag"] if is_positive[2] else ["imag", "error"]
        return ["x", "value", *middle, "imag_error"]
    raise table.error(f"{width} column(s) with no header can be read in several ways; {_REMEDY}")


def given_roles(table: Table, columns: str | Sequence[str | None]) -> list[str]:
    """A user's list of roles, checked. Columns past its end are skipped."""
    names = columns.replace(",", " ").split() if isinstance(columns, str) else columns
    roles = [SKIP if name in (None, SKIP, "_") else str(name).lower() for name in names]
    used = [role for role in roles if role != SKIP]
    if len(set(used)) < len(used) or not {"x", "value"} <= set(used) <= set(ROLES):
        raise ValueError(f"columns must name x and value, from {ROLES} or '-', not {columns!r}.")
    if len(roles) > table.numbers.shape[1]:
        raise table.error(
            f"columns names {len(roles)} columns, and it has {table.numbers.shape[1]}."
        )
    return roles
