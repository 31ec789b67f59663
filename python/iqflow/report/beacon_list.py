"""The observer's list of beacons."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import geometry, numerals
from .header import Column, scales
from .table import Reading, Table

HERTZ = scales(hz=1, k=1e3, khz=1e3, m=1e6, mhz=1e6, g=1e9, ghz=1e9)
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
_COLUMNS = {
    "call": Column(("call", "callsign", "call_sign", "beacon", "name")),
    "frequency": Column(("frequency", "freq", "qrg"), HERTZ, 0, 1e12),
    "locator": Column(("locator", "grid", "loc", "qth")),
    "power": Column(("erp", "power"), _POWER),
    "height": Column(("height",), METRES, 0, 1e5),
    "keying": Column(("keying",)),
}


class Listed(NamedTuple):
    call: str
    hz: float
    site: geometry.Site | None = None
    erp_dbm: float = math.nan
    height_m: float = math.nan
    keying: str = ""


def _site(cell: str) -> geometry.Site | None:
    return None if cell.casefold() in numerals.UNKNOWN else geometry.site(cell.replace(" ", ""))


def read(path: Path, reading: Reading) -> list[Listed]:
    table = Table(path, _COLUMNS, ["call", "frequency"], reading)
    calls, hz = table.text("call"), table.numbers("frequency")
    table.refuse("call", calls == "", "is empty")
    table.refuse("call", calls.str.casefold() == "total", "is a row of totals; remove it")
    table.refuse("frequency", hz.isna(), "is not given")
    table.refuse("frequency", hz < 1e3, "is under 1 kHz; name the unit, as in 'Frequency (MHz)'")
    rest = table.text("locator", _site), table.numbers("power"), table.numbers("height")
    return [Listed(*row) for row in zip(calls, hz, *rest, table.text("keying"), strict=True)]


def look_up(beacons: list[Listed], call: str, heard_hz: float) -> Listed | None:
    """The entry for a call as it is logged. Of several, it is the nearest in frequency."""
    found = [entry for entry in beacons if entry.call.casefold() == call.casefold()]
    bare, _, hz = call.rpartition("@")
    if not found and bare and hz.isdecimal():
        return look_up(beacons, bare, float(hz))
    return min(found, key=lambda entry: abs(entry.hz - heard_hz), default=None)
