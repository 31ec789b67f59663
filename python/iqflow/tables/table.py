"""The columns of a table as text, numbers and times. A bad cell is named with its line."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from . import csv_file, dates, header, numerals
from .errors import fault
from .header import Column, Header, Place, tidy

_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?")


@dataclass
class Reading:
    """The user's answers for cells that could be read in two ways, and remarks on the input."""

    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy" or "mdy"
    notes: list[str] = field(default_factory=list)


@dataclass
class Table:
    """Every series that it gives is indexed by line number."""

    path: Path
    header: Header
    cells: pd.DataFrame
    _columns: Mapping[str, Column]
    places: dict[str, Place]
    _reading: Reading
    lenient: bool = False  # A bad cell then gets a note, and counts as empty.

    def __contains__(self, key: str) -> bool:
        return key in self.places

    def __len__(self) -> int:
        return len(self.cells)

    def add(self, key: str, column: Column, place: Place) -> None:
        """A column whose title was not known beforehand."""
        self._columns = {**self._columns, key: column}
        self.places[key] = place

    def refuse(self, key: str, wrong: "pd.Series[bool]", cause: str) -> None:
        """Names the first row that is `wrong`."""
        if not wrong.any():
            return
        place, line = self.places[key], wrong[wrong].index[0]
        cell = self.cells[place.position].loc[line]
        text = "" if pd.isna(cell) else f"{cell:.15g}" if isinstance(cell, float) else str(cell)
        shown = f" {text.strip()[:60]!r}" if text.strip() else ""
        error = fault(self.path, line, f"{place.title}{shown} {cause}")
        if not self.lenient:
            raise error
        self._reading.notes.append(f"{error}, and is left out")

    def _each(self, key: str, cells: "pd.Series[Any]", read: Callable[[str], Any]) -> Any:
        """Reads each distinct cell once. `read` says what is wrong with a ValueError."""
        codes, distinct = pd.factorize(cells.astype(object).where(cells.notna(), ""))
        values = np.empty(len(distinct), object)
        for code, cell in enumerate(distinct):
            try:
                values[code] = read(str(cell))
            except ValueError as error:
                self.refuse(key, pd.Series(codes == code, cells.index), str(error))
        return pd.Series(values[codes], cells.index, dtype=object)

    def text(self, key: str, read: Callable[[str], Any] = str) -> "pd.Series[Any]":
        """Without the apostrophe that keeps text from being a formula. No column gives ""."""
        if key not in self:
            return pd.Series([read("")] * len(self), self.cells.index, dtype=object)
        cells = self.cells[self.places[key].position]
        plain = str.strip if read is str else tidy  # A name stays as it is written.
        return self._each(key, cells, lambda cell: read(re.sub(r"^'(?=[=+@-])", "", plain(cell))))

    @cached_property
    def decimal(self) -> str | None:
        """The mark that the file's own numbers show, if they agree."""
        numeric = [place for key, place in self.places.items() if self._columns[key].units]
        cells = (cell for place in numeric for cell in self.cells[place.position].dropna().unique())
        return numerals.shown_mark(numerals.parse(tidy(str(cell))).readings for cell in cells)

    def _number(self, key: str, cell: str) -> float:
        cell = tidy(cell)
        if cell.casefold() in numerals.UNKNOWN:
            return math.nan
        column, (readings, unit) = self._columns[key], numerals.parse(cell)
        assert column.units
        unit = unit.split()[0] if unit else self.places[key].unit
        if not readings:
            raise ValueError("is not a number")
        if unit not in column.units:
            known = ", ".join(filter(None, column.units)) or "none"
            raise ValueError(f"has a unit that is not one of these: {known}")
        mark = next(iter(readings))
        if len(set(readings.values())) > 1:
            usual = {",": ".", ";": ","}.get(self.header.separator, "")
            mark = self.decimal or self._reading.decimal or (usual if usual in cell else "")
        if not mark:
            raise ValueError("could have decimals or thousands; give --decimal point or comma")
        return float(column.units[unit](readings[mark]))

    def numbers(self, key: str) -> "pd.Series[float]":
        """In the column's first unit. An unknown value, or no such column, gives NaN."""
        if key not in self:
            return pd.Series(math.nan, self.cells.index)
        column, place = self._columns[key], self.places[key]
        assert column.units
        cells = self.cells[place.position]
        values: pd.Series[float]
        with np.errstate(all="ignore"):
            if cells.dtype.kind in "if":
                converted = column.units[place.unit](cells.to_numpy(float))
                values = pd.Series(converted, cells.index, float)
            else:
                values = self._each(key, cells, lambda cell: self._number(key, cell)).astype(float)
        infinite, outside = values.abs() == math.inf, (values < column.low) | (values > column.high)
        self.refuse(key, infinite, "is out of range")
        self.refuse(key, outside, f"is not between {column.low:g} and {column.high:g}")
        return values.mask(infinite | outside)

    def times(self, key: str, day: date | None = None) -> "pd.Series[pd.Timestamp]":
        """UTC without a zone. A column with the key `date` is put in front of bare clock times."""
        cells = self.cells[self.places[key].position].fillna("")
        if "date" in self and self.places["date"] != self.places[key]:
            bare = cells.str.match(r"\s*\d{1,2}(:|\s*$)")
            clock = cells.str.replace(r"^\s*(\d{1,2})\s*$", r"\1:00", regex=True)
            cells = cells.mask(bare, self.text("date") + " " + clock)
        if all(map(_ISO.fullmatch, cells.to_numpy())):
            bare_utc = [cell.removesuffix("Z") for cell in cells.to_numpy()]
            times = pd.Series(pd.to_datetime(bare_utc, format="ISO8601", errors="coerce"))
            if len(cells) and times.dt.year.between(1970, 2199).all():
                return times.set_axis(cells.index).astype("datetime64[us]")
        order = dates.shown_order(map(tidy, cells.unique()), day) or self._reading.date_order
        self.refuse(key, cells.str.strip() == "", "is empty")
        return self._each(key, cells, lambda cell: dates.parse(tidy(cell), order)).astype("M8[us]")

    def refuse_lost_seconds(self, key: str, rows: pd.DataFrame, by: list[str]) -> None:
        """A spreadsheet saves times as it shows them, which is often to the minute."""
        repeated = rows.duplicated(["utc", *by])
        if repeated.mean() > 0.5 and (rows["utc"].dt.second == 0).all():
            self.refuse(key, repeated, "is repeated; save the times with their seconds")


def read_table(
    path: Path,
    columns: Mapping[str, Column],
    required: Sequence[str],
    reading: Reading,
    *,
    log: bool = False,
    titles: Sequence[str] = (),
    as_text: bool = False,
) -> Table:
    """A `log` may have been cut by a killed run. `titles` stands in for a missing header.

    With `as_text`, every cell is kept as it is written.
    """
    text = csv_file.read_text(path)
    if titles:
        head = Header(max(header.SEPARATORS, key=text.count), 0, list(titles))
        places = {title: Place(i, title, "") for i, title in enumerate(titles) if title in columns}
    else:
        head, places = header.find(path, text, columns, required)
    lines = csv_file.lines_under(head, text)
    if log:
        csv_file.mend_log(path, head, lines, reading.notes)
    texts = [
        at.position for key, at in places.items() if columns[key].units in (None, header.TIME.units)
    ]
    texts = list(range(len(head.cells))) if as_text else texts
    return Table(path, head, csv_file.cells(path, head, lines, texts), columns, places, reading)
