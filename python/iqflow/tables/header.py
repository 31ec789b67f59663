"""Finds a table's header among title rows, and its columns among their many names."""

import contextlib
import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .errors import fault

Units = Mapping[str, Callable[[Any], Any]]  # "" is the unit of a bare number.

SEPARATORS = ",;\t"
_TITLE_ROWS = 50
_BRACKETS = re.compile(r"[(\[](.*?)[)\]]")


def scales(**factors: float) -> Units:
    """Units that are multiples of the first, which is also the default."""

    def times(factor: float) -> Callable[[Any], Any]:
        return lambda value: value * factor

    return {"": times(1), **{unit: times(factor) for unit, factor in factors.items()}}


class Column(NamedTuple):
    names: Sequence[str]  # In order of preference.
    units: Units | None = None  # None for text.
    low: float = -math.inf
    high: float = math.inf


TIME = Column(
    ("utc", "time", "timestamp", "datetime", "date_time", "valid_time", "date"),
    scales(utc=1, gmt=1, z=1, s=1, ms=1, unix=1, iso=1),
)


class Place(NamedTuple):
    position: int
    title: str
    unit: str


class Header(NamedTuple):
    separator: str
    line: int  # The last line that it takes.
    cells: list[str]


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip()


def slug(title: str) -> str:
    return "_".join(re.findall(r"[^\W_]+|%", tidy(title).casefold()))


def candidates(text: str) -> Iterator[tuple[Header, list[str]]]:
    """Each of the first rows under each separator, with the row below it."""
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text[:65536]), delimiter=separator, skipinitialspace=True)
        rows = []
        with contextlib.suppress(csv.Error):  # It is not a table with this separator.
            for cells in itertools.islice(reader, _TITLE_ROWS):
                rows.append(Header(separator, reader.line_num, cells))
        for row, below in itertools.zip_longest(rows, rows[1:]):
            yield row, below.cells if below else []


def _unit(title: str, name: str, units: Units | None) -> str | None:
    """The unit in `title` if it is a title for `name`. It may be one that is not known."""
    words = slug(title)
    if words == name:
        return ""
    if units and words.startswith(f"{name}_") and words[len(name) + 1 :] in units:
        return words[len(name) + 1 :]
    bare = slug(_BRACKETS.sub("", tidy(title)))
    if bare == words:
        return None
    if bare != name:
        return _unit(bare, name, units)
    remark = slug(" ".join(_BRACKETS.findall(tidy(title))))
    if units is None or name.endswith(f"_{remark}"):
        return ""
    return next((word for word in remark.split("_") if word in units), remark)


def places(cells: Sequence[str], column: Column) -> list[Place]:
    """Those with the column's most preferred name."""
    for name in column.names:
        units = [_unit(title, name, column.units) for title in cells]
        if found := [Place(i, tidy(cells[i]), u) for i, u in enumerate(units) if u is not None]:
            return found
    return []


def with_units_row(header: Header, below: list[str], columns: Mapping[str, Column]) -> Header:
    units = {unit for column in columns.values() for unit in column.units or ()} - {""}
    words = set(map(slug, below))
    if re.search(r"\d", "".join(below)) or not (units & words or words == {""}):
        return header
    pairs = itertools.zip_longest(header.cells, map(slug, below), fillvalue="")
    cells = [f"{title} ({unit})" if unit else title for title, unit in pairs]
    return Header(header.separator, header.line + 1, cells)


def find(
    path: Path, text: str, columns: Mapping[str, Column], required: Sequence[str]
) -> tuple[Header, dict[str, Place]]:
    """The first row that has the required columns, and where each column is."""
    nearest, missing = Header(",", 1, []), list(required)
    for header, below in candidates(text):
        header = with_units_row(header, below, columns)
        lacking = [key for key in required if not places(header.cells, columns[key])]
        if len(lacking) < len(missing):
            nearest, missing = header, lacking
        if not missing:
            break
    else:
        wanted = "; ".join(" or ".join(columns[key].names[:4]) for key in missing)
        cause = f"the header has no column named {wanted}" if text.strip() else "the file is empty"
        raise fault(path, nearest.line, cause)

    found: dict[str, Place] = {}
    for key, column in columns.items():
        for place in places(nearest.cells, column):
            if key in found:
                cause = f"'{found[key].title}' and '{place.title}' are both a column of {key}"
                raise fault(path, nearest.line, f"{cause}; rename one")
            if column.units and place.unit not in column.units:
                known = ", ".join(filter(None, column.units)) or "none"
                cause = f"the unit of '{place.title}' is not one of these: {known}"
                raise fault(path, nearest.line, cause)
            found[key] = place
    return nearest, found
