"""Reads tables of millions of rows in chunks, and each distinct cell of a chunk once."""

import io
import re
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from . import header
from .csv_file import read_text
from .errors import InputError, fault
from .header import Column
from .table import Reading, read_table

NO_TIME = np.iinfo(np.int64).min
PACKED = (".gz", ".zip", ".bz2", ".xz")

_CHUNK_ROWS = 300_000
_AS_A_PROGRAM_WROTE_IT = re.compile(r"(\d{4}-\d\d-\d\dT[\d:.]+Z|\d+,\d{9,10}),(?! )")


def each(cells: "pd.Series[Any]", read: Callable[[str], Any], empty: Any, dtype: Any) -> Any:
    """Reads each distinct cell once."""
    codes, words = pd.factorize(cells.to_numpy(object))
    return np.array([*(read(word.strip()) for word in words), empty], dtype)[codes]


def seconds(cells: "pd.Series[Any]", layout: str) -> Any:
    codes, words = pd.factorize(cells.to_numpy(object))
    times = pd.to_datetime(words.tolist(), format=layout, errors="coerce", utc=True, cache=False)
    return np.append(times.tz_localize(None).to_numpy("datetime64[s]").view(np.int64), NO_TIME)[
        codes
    ]


def chunks(path: Path, source: Any = None, **options: Any) -> Iterator[pd.DataFrame]:
    """Columns are numbered, and rows have their lines' numbers. `source` stands in for the file."""
    options |= {"keep_default_na": False, "na_values": [""], "skip_blank_lines": False}
    options |= {"encoding_errors": "replace", "index_col": False, "low_memory": False}
    try:
        for rows in pd.read_csv(source or path, header=None, chunksize=_CHUNK_ROWS, **options):
            yield rows.set_axis(rows.index + 1)
    except (OSError, EOFError, ValueError, BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _sample(path: Path, count: int) -> tuple[io.BytesIO, Any]:
    """The header and some lines at random, with their numbers."""
    data = path.read_bytes()
    edges = np.r_[0, 1 + np.flatnonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")), len(data)]
    is_kept = np.random.default_rng(0).random(len(edges) - 1) < count / (len(edges) - 1)
    kept = np.r_[0, 1 + np.flatnonzero(is_kept[1:])]
    spans = zip(edges[kept].tolist(), edges[kept + 1].tolist(), strict=True)
    return io.BytesIO(b"".join([data[start:end] for start, end in spans])), np.r_[0, kept + 1]


def _checked(
    path: Path, cells: pd.DataFrame, columns: Mapping[str, Column], reading: Reading
) -> pd.DataFrame:
    """A line that a killed run has cut short lacks its last number."""
    rows, is_torn = cells.copy(), np.zeros(len(cells), bool)
    for name, column in columns.items():
        if column.units is None:
            continue
        if column.units is header.TIME.units and name == "utc":
            rows[name] = seconds(cells[name], "ISO8601")
            is_bad = rows[name] == NO_TIME
        else:
            rows[name] = pd.to_numeric(cells[name], errors="coerce")
            low, high = (9e8, 4e9) if column.units is header.TIME.units else column[2:]
            is_bad = ~rows[name].between(low, high) & (cells[name].notna() | (name != "freq_hz"))
        is_torn |= (is_bad & (cells[name].isna() | cells.iloc[:, -1].isna())).to_numpy()
        for line, cell in cells[name][is_bad & ~is_torn].iloc[:1].items():
            kind = "a time" if column.units is header.TIME.units else "a number in its range"
            raise fault(path, int(str(line)), f"{name} {str(cell)[:60]!r} is not {kind}")
    if is_torn.any():
        reading.notes.append(f"{path.name}:{cells.index[is_torn][0]}: a torn line is left out")
    return rows[~is_torn]


def read(
    path: Path,
    columns: Mapping[str, Column],
    reading: Reading,
    titles: Sequence[str] = (),
    about: int | None = None,
) -> Iterator[pd.DataFrame]:
    """Times become seconds since 1970. `titles` stands in for a missing header, and `about` allows
    a sample of so many rows. A file that a spreadsheet has saved takes the general reader.
    """
    first, second, *_ = [*read_text(path, 8192).split("\n"), ""]
    names, row = list(titles or first.split(",")), first if titles else second
    is_plain = _AS_A_PROGRAM_WROTE_IT.match(row) and columns.keys() <= set(names)
    if not is_plain and path.suffix.lower() not in PACKED:
        yield _read_saved(path, columns, reading, titles)
        return
    for name in columns.keys() - names:
        raise fault(path, 1, f"the header has no column named {name}")
    places = {names.index(name): name for name in sorted(columns, key=names.index)}
    texts = {i: object for i, name in places.items() if not columns[name].units or name == "utc"}
    source, lines = _sample(path, about) if about else (None, None)
    for cells in chunks(path, source, usecols=list(places), dtype=texts, skiprows=int(not titles)):
        cells.index += not titles
        cells = cells.rename(columns=places).dropna(how="all")
        cells = cells.set_axis(cells.index if lines is None else lines[cells.index])
        yield _checked(
            path, cells[cells["utc"] != "utc"] if "utc" in cells else cells, columns, reading
        )


def _read_saved(
    path: Path, columns: Mapping[str, Column], reading: Reading, titles: Sequence[str]
) -> pd.DataFrame:
    table = read_table(path, columns, list(columns), reading, log=not titles, titles=titles)
    rows = pd.DataFrame(index=table.cells.index)
    for name, column in columns.items():
        if column.units is header.TIME.units:
            rows[name] = table.times(name).to_numpy("datetime64[s]").astype(np.int64)
        else:
            rows[name] = table.numbers(name) if column.units else table.text(name).replace("", None)
    return rows
