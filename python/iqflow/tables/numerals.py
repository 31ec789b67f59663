"""Numbers as people and spreadsheets spell them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

UNKNOWN = {"", "-", "?", "???", "na", "n/a", "#n/a", "nan", "null", "none"}

_NUMERAL = re.compile(r"([+-]?)([\d.,' ]*\d[.,]?)(e[+-]?\d+)?\s*°?\s*((?![-+.,])\D*)", re.I)
_DIGITS = {
    mark: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{other}' ]\d{{3}})+)([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


class Numeral(NamedTuple):
    readings: dict[str, float]  # By decimal mark: 1,234 has two, and 1,5 has one.
    unit: str


def parse(cell: str) -> Numeral:
    """There are no readings if the cell is not a number."""
    match = _NUMERAL.fullmatch(cell.replace("−", "-").replace("–", "-"))
    if not match:
        return Numeral({}, "")
    sign, digits, exponent, unit = match.groups("")
    readings = {
        mark: float(sign + re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + exponent)
        for mark, pattern in _DIGITS.items()
        if pattern.fullmatch(digits)
    }
    return Numeral(readings, unit.casefold())


def shown_mark(numbers: Iterable[dict[str, float]]) -> str | None:
    """The decimal mark of those that have only one reading, if they agree."""
    marks = {mark for readings in numbers if len(readings) == 1 for mark in readings}
    return marks.pop() if len(marks) == 1 else None
