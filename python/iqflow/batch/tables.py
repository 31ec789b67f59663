"""Reads event tables and logs, a record at a time and as they were written."""

import csv
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import TextIO

_DAILY_NAME = re.compile(r".+-\d{4}-\d\d-\d\d\.csv")


def open_text(path: Path, append: bool = False) -> TextIO:
    """For writing, with every byte kept as it was read."""
    return path.open("a" if append else "w", encoding="utf-8", errors="surrogateescape", newline="")


def lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", errors="surrogateescape", newline="\n") as file:
        yield from file


def records(path: Path) -> Iterator[str]:
    """Those of a CSV file, in which a quoted cell can hold a line end."""
    record = ""
    for line in lines(path):
        record += line
        if record.count('"') % 2 == 0:
            yield record
            record = ""


def cells(record: str) -> list[str]:
    return next(csv.reader([record]))


def nanoseconds(utc: str) -> int:
    """Since 1970, of a time as the program writes it."""
    whole, _, fraction = utc.removesuffix("Z").partition(".")
    since = datetime.fromisoformat(whole) - datetime(1970, 1, 1)
    return since // timedelta(seconds=1) * 10**9 + int(fraction.ljust(9, "0"))


def daily_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.csv") if _DAILY_NAME.fullmatch(path.name))
