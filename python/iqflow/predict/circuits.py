"""A table of circuits and hours, to which a column of predicted fields is added."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from ..propagation import hf, sphere
from ..tables.header import Column, scales
from ..tables.table import Reading, read_table

RESULT = "predicted_dbuv"
_ROWS_AT_ONCE = 50_000
_PLAIN, _DEGREES = scales(), scales(deg=1, degrees=1)
_COLUMNS = {
    "tx_lat": Column(["tx_lat"], _DEGREES, -90, 90),
    "tx_lon": Column(["tx_lon"], _DEGREES, -180, 360),
    "rx_lat": Column(["rx_lat"], _DEGREES, -90, 90),
    "rx_lon": Column(["rx_lon"], _DEGREES, -180, 360),
    "mhz": Column(["mhz"], scales(mhz=1), hf.LOWEST_MHZ, hf.HIGHEST_MHZ),
    "month": Column(["month"], _PLAIN, 1, 12),
    "ssn": Column(["ssn"], _PLAIN, 0, 400),
    "utc_hour": Column(["utc_hour"], scales(h=1), 0, 24),
}
_WAYS = dict.fromkeys(["", "0", "0.0", "false", "no"], False) | dict.fromkeys(
    ["1", "1.0", "true", "yes"], True
)


def skies(rows: pd.DataFrame) -> Iterator[tuple[Any, hf.Sky]]:
    """Gives the positions of some of the rows, and their sky."""
    parts = rows.groupby([rows["month"], np.arange(len(rows)) // _ROWS_AT_ONCE])
    for chosen in parts.indices.values():
        own = rows.iloc[chosen]
        ends = (sphere.point(own[f"{end}_lat"], own[f"{end}_lon"]) for end in ("tx", "rx"))
        paths = sphere.paths(next(ends), next(ends), own["long_path"].to_numpy(bool))
        yield chosen, hf.sky(paths, int(own["month"].iloc[0]), own["utc_hour"], own["ssn"])


def _is_long(cell: str) -> bool:
    if cell.casefold() not in _WAYS:
        raise ValueError("is neither 0 nor 1")
    return _WAYS[cell.casefold()]


def predict(path: Path, reading: Reading, output: TextIO) -> None:
    """The other columns are handed on as they are written."""
    columns = _COLUMNS | {"long_path": Column(["long_path"])}
    table = read_table(path, columns, list(_COLUMNS), reading, as_text=True)
    rows = pd.DataFrame({name: table.numbers(name) for name in _COLUMNS})
    for name in _COLUMNS:
        table.refuse(name, rows[name].isna(), "is empty")
    table.refuse("month", rows["month"] % 1 != 0, "is not a whole number")
    rows["long_path"] = table.text("long_path", _is_long)
    fields = np.zeros(len(rows))
    for chosen, sky in skies(rows):
        fields[chosen] = hf.field_dbuv(sky, rows["mhz"].to_numpy()[chosen])

    kept = [i for i, title in enumerate(table.header.cells) if title and title != RESULT]
    mark = table.decimal or reading.decimal or ("," if table.header.separator == ";" else ".")
    writer = csv.writer(output, delimiter=table.header.separator, lineterminator="\n")
    writer.writerow([*(table.header.cells[i] for i in kept), RESULT])
    for cells, field in zip(table.cells[kept].fillna("").to_numpy(), fields, strict=True):
        writer.writerow([*cells, f"{field:.2f}".replace(".", mark)])
