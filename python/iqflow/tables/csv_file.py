"""Turns a CSV file into rows of cells, with pandas."""

import io
import re
from collections.abc import Collection
from pathlib import Path

import pandas as pd
from bs4.dammit import UnicodeDammit

from .errors import InputError, fault
from .header import Header, slug

_COMMENT = re.compile(r'\s*"?#(?!N/A|[A-Z/0]+[!?]|#)')  # Not a spreadsheet's error.


def read_text(path: Path, limit: int = -1) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limit)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if limit < 0 and data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise fault(path, 1, "this is a workbook; save the sheet as CSV")
    text = data and UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return (text or "").replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def lines_under(header: Header, text: str) -> list[str]:
    """Comments and repeats of the header become empty, which keeps the line numbers."""
    lines = text.split("\n")
    repeats = lines[: header.line][-1:]
    return [
        "" if line in repeats or _COMMENT.match(line) else line for line in lines[header.line :]
    ]


def mend_log(path: Path, header: Header, lines: list[str], notes: list[str]) -> None:
    """Empties what a killed run has left incomplete. It may have cut a line anywhere."""
    separator, last = header.separator, len(lines) - 1
    titles = [slug(title) for title in header.cells]
    width = max(i for i, title in enumerate(titles) if title) + 1
    # Spreadsheets may leave out the empty cells at a row's end, which flags often is.
    least = width - (titles[width - 1] in ("flags", "flaw"))
    for i, line in enumerate(lines):
        count = line.count(separator) + 1
        if i == last:  # It has no line end.
            is_cut = count < width or line.count('"') % 2 == 1
        else:
            is_cut = count < least and '"' not in line
        if is_cut and line.strip(f"{separator} \t"):
            lines[i] = ""
            notes.append(f"{path.name}:{header.line + i + 1}: a torn line is left out")
    if lines and lines[last] and titles[-1] not in ("flags", "utc"):
        kept, _, cell = lines[last].rpartition(separator)
        if '"' not in cell:  # A number that is cut short is still a number.
            lines[last] = kept
            note = "the last cell may be torn, and is left out"
            notes.append(f"{path.name}:{header.line + len(lines)}: {note}")


def cells(path: Path, header: Header, lines: list[str], texts: Collection[int]) -> pd.DataFrame:
    """The rows that are not empty, by line number. The columns `texts` stay text, as does any
    other with more than plain numbers between commas."""
    separator, width = header.separator, len(header.cells)
    # An empty first row gives pandas the width, to which it pads the others.
    rows = ['""' + separator * (width - 1), *(line.rstrip(f"{separator} \t") for line in lines)]
    body = "\n".join(rows)
    try:
        found = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=separator,
            header=None,
            dtype=dict.fromkeys(texts if separator == "," else range(width), object),
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if long := re.search(r"in line (\d+), saw (\d+)", str(error)):
            cause = f"there are {long[2]} cells under a header of {width}"
            line = header.line + int(long[1]) - 1
            raise fault(path, line, f"{cause}; quote any that holds the separator") from None
        unclosed = re.search(r"at row (\d+)", str(error))
        line = header.line + (int(unclosed[1]) if unclosed else 1)
        raise fault(path, line, "the quotes do not pair up") from None
    found.index += header.line
    if '"' in body[2:]:  # A quoted cell can take several lines.
        breaks = found.map(lambda cell: str(cell).count("\n")).sum(axis=1)
        found.index += (breaks.cumsum() - breaks).to_numpy()
    return found.dropna(how="all")
