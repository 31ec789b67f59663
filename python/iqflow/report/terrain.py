"""A table of the ground's height along a path."""

from pathlib import Path

import numpy as np

from ..propagation import itm
from ..tables.errors import fault
from ..tables.header import Column, scales
from ..tables.table import Reading, read_table
from .beacon_list import METRES

_COLUMNS = {
    "distance": Column(
        ("distance", "dist", "km", "range"),
        scales(km=1, m=1e-3, mi=1.609344, miles=1.609344),
        0,
        2000,
    ),
    "height": Column(("height", "elevation", "elev", "altitude"), METRES, -500, 9000),
}
_SLACK = 0.05  # Of the length. A locator of four characters is rough too.


def read(path: Path, km: float, reading: Reading) -> itm.Profile:
    table = read_table(path, _COLUMNS, list(_COLUMNS), reading)
    along, metres = (table.numbers(name) for name in _COLUMNS)
    table.refuse("distance", along.isna(), "is empty")
    table.refuse("height", metres.isna(), "is empty")
    table.refuse("distance", along.diff() <= 0, "is not beyond the one before it")
    length = float(np.ptp(along)) if len(along) else 0
    if length == 0 or abs(length - km) > max(_SLACK * km, 8):
        cause = f"the profile is {length:.4g} km long, but the path is {km:.4g} km"
        raise fault(path, along.index[-1] if len(along) else table.header.line, cause)
    return itm.Profile(np.asarray(along, np.float64), np.asarray(metres, np.float64))
