"""Reads every CSV file: logs as iqflow writes them, and whatever a spreadsheet has saved."""

import csv
import io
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
from bs4.dammit import UnicodeDammit

from . import dates, header, numerals
from .errors import InputError, fault
from .header import Column, Header, Place, tidy

_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]|#)")  # Not a spreadsheet's error.
_MOST_FORGIVEN = 100  # Distinct cells of a column, after which it is taken for something else.
_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?")


class _CellError(InputError):
    def __init__(self, error: InputError, line: int) -> None:
        super().__init__(*error.args)
        self.line = line


@dataclass
class Reading:
    """The user's answers for cells that could be read in two ways, and remarks on the input."""

    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy" or "mdy"
    notes: list[str] = field(default_factory=list)


def read_text(path: Path, limit: int = -1) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limit)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if limit < 0 and data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise fault(path, 1, "this is a workbook; save the sheet as CSV")
    if not data:
        return ""
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


class Table:
    """The wanted columns of a file. Every series that it gives is indexed by line number.

    A `log` may have been cut anywhere by a killed run. `titles` stands in for a missing header.
    `find` gives the header of a typed table, whose rows may be as loose as the logger lets them be.
    """

    def __init__(
        self,
        path: Path,
        columns: Mapping[str, Column],
        required: Sequence[str],
        reading: Reading,
        *,
        log: bool = False,
        titles: Sequence[str] = (),
        find: Callable[[Path, str], tuple[Header, dict[str, Place]]] | None = None,
    ) -> None:
        self.path, self._columns, self._reading, self._log = path, columns, reading, log
        self._is_typed = find is not None
        text = read_text(path)
        if titles:
            self.header = Header(max(header.SEPARATORS, key=text.count), 0, list(titles))
            self.places = {title: Place(i, title, "") for i, title in enumerate(titles)}
        elif find:
            self.header, self.places = find(path, text)
        else:
            self.header, self.places = header.find(path, text, columns, required)
        lines = text.split("\n")[self.header.line :]
        if lines and not lines[-1]:
            lines.pop()
        elif lines and log:
            self._mend_last(lines)
        plain = self._plain_cells(lines)
        self._cells = self._any_cells(lines) if plain is None else plain

    def __contains__(self, key: str) -> bool:
        return key in self.places

    def __len__(self) -> int:
        return len(self._cells)

    def _skip_torn(self, line: int) -> None:
        self._reading.notes.append(f"{self.path.name}:{line}: a torn line is left out")

    def _mend_last(self, lines: list[str]) -> None:
        """Deals with a last line that has no line end, as a killed run and some editors leave."""
        separator, line = self.header.separator, self.header.line + len(lines)
        if lines[-1].count('"') % 2 or lines[-1].count(separator) < len(self.header.cells) - 1:
            lines.pop()
            self._skip_torn(line)
        elif header.slug(self.header.cells[-1]) not in ("flags", "utc"):
            kept, _, last = lines[-1].rpartition(separator)
            if '"' not in last:  # A number that is cut short is still a number.
                lines[-1] = kept + separator
                note = f"{self.path.name}:{line}: the last cell may be torn, and is left out"
                self._reading.notes.append(note)

    def _plain_cells(self, lines: list[str]) -> pd.DataFrame | None:
        """The quick way, for whole rows of unquoted cells between commas."""
        body, width = "\n".join(lines), len(self.header.cells)
        if (
            self.header.separator != ","
            or any(mark in body for mark in ('"', "#", ",".join(self.header.cells)))
            or {line.count(",") for line in lines} != {width - 1}
        ):
            return None
        texts = {
            place.position: object
            for key, place in self.places.items()
            if self._columns[key].units in (None, header.TIME.units)
        }
        cells = pd.read_csv(
            io.BytesIO(body.encode()),
            names=range(width),
            usecols=[place.position for place in self.places.values()],
            dtype=texts,
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            low_memory=False,
        )
        cells.index += self.header.line + 1
        return cells.dropna(how="all")

    def _is_comment(self, cell: str) -> bool:
        return cell.lstrip().startswith("#") if self._is_typed else bool(_COMMENT.match(cell))

    def _any_cells(self, lines: list[str]) -> pd.DataFrame:
        titles = self.header.cells
        width = max(i for i, title in enumerate(titles) if title.strip()) + 1
        # Spreadsheets may leave out the empty cells at a row's end, which flags often is.
        least = width - (header.slug(titles[width - 1]) in ("flags", "flaw"))
        reader = csv.reader(
            (f"{line}\n" for line in [*lines, ""]),
            delimiter=self.header.separator,
            skipinitialspace=True,
            strict=not self._is_typed,
        )
        # In a typed table, only a comma in a number is likely to have pushed the cells along.
        spare = len(titles) + (self.header.separator == ",") if self._is_typed else None
        rows, line = {}, self.header.line + 1
        try:
            for cells in reader:
                if cells and reader.line_num > len(lines):
                    raise csv.Error("one is never closed")
                if not "".join(cells).strip() or cells == titles or self._is_comment(cells[0]):
                    pass
                elif "".join(cells[len(titles) : spare]).strip():
                    cause = f"there are {len(cells)} cells under a header of {len(titles)}"
                    raise fault(self.path, line, f"{cause}; quote any that holds the separator")
                elif self._log and len(cells) < least:
                    self._skip_torn(line)
                else:
                    rows[line] = (cells + [""] * width)[:width]
                line = self.header.line + reader.line_num + 1
        except csv.Error as error:
            raise fault(self.path, line, f"the quotes do not pair up ({error})") from None
        return pd.DataFrame(list(rows.values()), list(rows), range(width), dtype=object)

    def fault(self, key: str, line: int, cause: str) -> InputError:
        place = self.places[key]
        cell = self._cells[place.position].loc[line]
        shown = "" if pd.isna(cell) or not str(cell).strip() else f" {str(cell).strip()[:60]!r}"
        return _CellError(fault(self.path, line, f"{place.title}{shown} {cause}"), line)

    def keep(self, wanted: "pd.Series[bool]") -> None:
        self._cells = self._cells[wanted]

    def forgiving(self, key: str, read: Callable[[str], "pd.Series[Any]"]) -> "pd.Series[Any]":
        """Gives `read(key)`. A cell that it refuses gets a note, and counts as empty."""
        for _ in range(_MOST_FORGIVEN):
            try:
                return read(key)
            except _CellError as error:
                self._reading.notes.append(f"{error}, and is left out")
                cells = self._cells[self.places[key].position]
                self._cells[self.places[key].position] = cells.mask(cells == cells[error.line])
        self._reading.notes.append(f"{self.path.name}: {self.places.pop(key).title} is left out")
        return read(key)

    def refuse(self, key: str, wrong: "pd.Series[bool]", cause: str) -> None:
        """Stops at the first row that is `wrong`."""
        if wrong.any():
            raise self.fault(key, wrong[wrong].index[0], cause)

    def _each(self, key: str, cells: "pd.Series[Any]", read: Callable[[str], Any]) -> Any:
        """Reads each distinct cell once. `read` says what is wrong with a ValueError."""
        codes, distinct = pd.factorize(cells.astype(object).where(cells.notna(), ""))
        values = np.empty(len(distinct), object)
        for code, cell in enumerate(distinct):
            try:
                values[code] = read(str(cell))
            except ValueError as error:
                line = cells.index[codes == code][0]
                raise self.fault(key, line, str(error)) from None
        return pd.Series(values[codes], cells.index, dtype=object)

    def text(self, key: str, read: Callable[[str], Any] = str) -> "pd.Series[Any]":
        """Without the apostrophe that keeps text from being a formula. No column gives ""."""
        if key not in self:
            return pd.Series([read("")] * len(self), self._cells.index, dtype=object)
        cells = self._cells[self.places[key].position]
        plain = str.strip if read is str else tidy  # A name stays as it is written.
        return self._each(key, cells, lambda cell: read(re.sub(r"^'(?=[=+@-])", "", plain(cell))))

    @cached_property
    def decimal(self) -> str | None:
        """The mark that the file's own numbers show, if they agree."""
        marks: set[str] = set()
        for key, place in self.places.items():
            if self._columns[key].units:
                for cell in self._cells[place.position].dropna().unique():
                    if len(readings := numerals.parse(tidy(str(cell))).readings) == 1:
                        marks.update(readings)
        return marks.pop() if len(marks) == 1 else None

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
        values = {mark: float(column.units[unit](value)) for mark, value in readings.items()}
        possible = {value for value in values.values() if column.low <= value <= column.high}
        if len(possible) < 2 and (len(values) < 2 or self.decimal is None):
            return (possible or set(values.values())).pop()
        mark = self.decimal or self._reading.decimal
        usual = {",": ".", ";": ","}.get(self.header.separator)
        if mark is None and usual and usual in cell:
            mark = usual
        if mark is None and len(set(values.values())) > 1:
            raise ValueError("could have decimals or thousands; give --decimal point or comma")
        return values[mark or "."]

    def numbers(self, key: str) -> "pd.Series[float]":
        """In the column's first unit. An unknown value, or no such column, gives NaN."""
        if key not in self:
            return pd.Series(math.nan, self._cells.index)
        column, place = self._columns[key], self.places[key]
        assert column.units
        cells = self._cells[place.position]
        values: pd.Series[float]
        with np.errstate(all="ignore"):
            if cells.dtype.kind in "if":
                converted = column.units[place.unit](cells.to_numpy(float))
                values = pd.Series(converted, cells.index, float)
            else:
                values = self._each(key, cells, lambda cell: self._number(key, cell)).astype(float)
        self.refuse(key, values.abs() == math.inf, "is out of range")
        outside = (values < column.low) | (values > column.high)
        self.refuse(key, outside, f"is not between {column.low:g} and {column.high:g}")
        return values

    def times(self, key: str, day: date | None = None) -> "pd.Series[pd.Timestamp]":
        """UTC without a zone. A column with the key `date` is put in front of bare clock times."""
        cells = self._cells[self.places[key].position].fillna("")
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
