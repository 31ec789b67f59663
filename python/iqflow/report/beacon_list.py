"""The observer's list of beacons. The library reads it, as it does for the logger."""

import dataclasses
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .. import library
from ..errors import Error
from ..tables import header, numerals
from ..tables.errors import InputError
from ..tables.header import Column, Header, scales, tidy
from ..tables.table import Reading, Table
from . import geometry

METRES = scales(m=1, metres=1, meters=1, km=1e3, ft=0.3048, feet=0.3048)


def _dbm(watts: Any) -> Any:
    return np.where(watts > 0, 10 * np.log10(watts) + 30, np.where(watts <= 0, -np.inf, np.nan))


_POWER = {
    "": _dbm,
    **dict.fromkeys(["w", "watt", "watts"], _dbm),
    "mw": lambda value: _dbm(value) - 30,
    "kw": lambda value: _dbm(value) + 30,
    "dbm": lambda value: value,
    "dbw": lambda value: value + 30,
}
# Those that only the report uses. The library knows the others.
_COLUMNS = {
    "locator": Column(("locator", "grid", "loc", "qth")),
    "power": Column(("erp", "power"), _POWER),
    "height": Column(("height",), METRES, 0, 1e5),
}
_BY_MARK = {".": "by_point_hz", ",": "by_comma_hz"}


class Listed(NamedTuple):
    call: str
    hz: float
    site: geometry.Site | None = None
    erp_dbm: float = math.nan
    height_m: float = math.nan
    keying: str = ""
    readings: tuple[float, ...] = ()  # All that its frequency could mean. `hz` is NaN if in doubt.

    def near(self, heard_hz: float) -> "Listed":
        """The logger takes the reading that is in its band, so this takes the nearest."""
        if not (self.readings and heard_hz > 0):
            return self
        return self._replace(hz=min(self.readings, key=lambda hz: abs(hz - heard_hz)))


def _site(cell: str) -> geometry.Site | None:
    return None if cell.casefold() in numerals.UNKNOWN else geometry.site(cell.replace(" ", ""))


def _by_mark(beacon: dict[str, Any]) -> dict[str, float]:
    return {mark: beacon[key] for mark, key in _BY_MARK.items() if beacon[key] is not None}


def _plain_hz(beacon: dict[str, Any], mark: str | None) -> float:
    """What the list says without the help of a log, or NaN."""
    values = _by_mark(beacon)
    plain = {values[mark]} if mark in values else set(values.values())
    return plain.pop() if len(plain) == 1 and min(plain) >= 1e3 else math.nan


def read(path: Path, reading: Reading) -> list[Listed]:
    try:
        found = library.ask("iqf_describe_beacon_list", str(path))
    except Error as error:
        raise InputError(str(error)) from None
    beacons, places = [], {}
    for beacon in found["beacons"]:
        if not beacon["readings_hz"]:
            note = f"{beacon['call']} has no frequency, and is left out"
            reading.notes.append(f"{path.name}:{beacon['line']}: {note}")
        elif beacon["call"]:
            beacons.append(beacon)
    head = Header(found["separator"], 0, found["header"])
    if found["units"] != head.cells:
        head = header.with_units_row(head, found["units"], _COLUMNS)
    for key, column in _COLUMNS.items():
        for place in header.places(head.cells, column)[:1]:
            if column.units and place.unit not in column.units:
                note = f"'{place.title}' has no known unit, and is left out"
                reading.notes.append(f"{path.name}: {note}")
            else:
                places[key] = place

    shown = numerals.shown_mark(map(_by_mark, beacons))
    width = len(head.cells)
    padded = [(beacon["cells"] + [""] * width)[:width] for beacon in beacons]
    cells = pd.DataFrame(padded, [beacon["line"] for beacon in beacons], range(width), object)
    reading = dataclasses.replace(reading, decimal=shown or reading.decimal)
    table = Table(path, head, cells, _COLUMNS, places, reading, lenient=True)
    mark = shown or table.decimal or reading.decimal or ("." if head.separator == "," else None)
    extras = table.text("locator", _site), table.numbers("power"), table.numbers("height")
    return [
        Listed(b["call"], _plain_hz(b, mark), site, dbm, metres, b["keying"], (*b["readings_hz"],))
        for b, site, dbm, metres in zip(beacons, *extras, strict=True)
    ]


def _folded(call: str) -> str:
    """The logger writes a call sign's slashed O as its zero, and a minus sign as a hyphen."""
    return tidy(call).casefold().replace("ø", "0").replace("−", "-")


def look_up(beacons: list[Listed], call: str, heard_hz: float) -> Listed | None:
    """The entry for a call as it is logged. Of several, it is the nearest in frequency."""
    wanted = _folded(call)
    found = [entry.near(heard_hz) for entry in beacons if _folded(entry.call) == wanted]
    if not found and (parts := re.fullmatch(r"(.+)([@#])(\d+)", call)):
        return look_up(beacons, parts[1], float(parts[3]) if parts[2] == "@" else heard_hz)
    return min(found, key=lambda entry: abs(entry.hz - heard_hz), default=None)
