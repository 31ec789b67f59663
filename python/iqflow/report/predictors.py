"""A table of outside quantities, such as Kp or the solar flux, that may help the forecast."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..tables import dates, header, numerals
from ..tables.errors import fault
from ..tables.header import Column, scales
from ..tables.table import Reading, read_table

MOST = 6
_TIMES = {
    "time": header.TIME._replace(names=(*header.TIME.names, "time_tag")),
    "date": Column(("date",)),
}
_STALE_STEPS = 3
_KP_THIRDS = {
    f"{whole}{mark}": f"{whole + third / 3:.2f}"
    for whole in range(10)
    for mark, third in zip("-o+", (-1, 0, 1), strict=True)
}


def _has_numbers(cells: "pd.Series[Any]") -> bool:
    return any(numerals.parse(header.tidy(cell)).readings for cell in cells.dropna().unique())


def read(path: Path, reading: Reading) -> pd.DataFrame:
    """By time, with a column for each predictor."""
    table = read_table(path, _TIMES, ["time"], reading, as_text=True)
    taken = {place.position for place in table.places.values()}
    titles = {i: header.tidy(cell) for i, cell in enumerate(table.header.cells) if i not in taken}
    titles = {i: title for i, title in titles.items() if title}
    table.cells = table.cells.replace(_KP_THIRDS)
    for i in [i for i in titles if len(table) and not _has_numbers(table.cells[i])]:
        reading.notes.append(f"{path.name}: {titles.pop(i)!r} has no numbers, and is left out")
    if not 0 < len(titles) <= MOST or len(set(titles.values())) < len(titles) or not len(table):
        cause = f"beside the time it needs 1 to {MOST} columns of numbers, with different names"
        raise fault(path, table.header.line, cause)
    for i, title in titles.items():
        table.add(f"#{i}", Column([title], scales()), header.Place(i, title, ""))
    rows = pd.DataFrame({title: table.numbers(f"#{i}") for i, title in titles.items()})
    return rows.groupby(table.times("time")).mean()


def departures(values: "pd.Series[Any]", hours: Any) -> Any:
    """At the end of each hour since 1970, the latest value less its recent mean, in deviations.
    It is 0 where there is no recent value."""
    values = values.dropna()
    if len(values) < 2:
        return np.zeros(len(hours), np.float32)
    past = values.rolling("81D")
    scaled = ((values - past.mean()) / past.std().where(past.std() > 0)).fillna(0).clip(-4, 4)
    ends = dates.of_hours(hours + 1) - pd.Timedelta(seconds=1)
    stale = _STALE_STEPS * max(values.index.to_series().diff().median(), pd.Timedelta(hours=1))
    return scaled.reindex(ends, method="ffill", tolerance=stale).fillna(0).to_numpy(np.float32)
