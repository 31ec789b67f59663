"""Times as programs and spreadsheets spell them. Those without an offset are UTC."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

_WEEKDAY = r"(?:[^\W\d]+\.?,? *)?"
_NUMERIC = re.compile(_WEEKDAY + r"(\d{1,2})([./ -])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")
_CLOCK_AND_ZONE = re.compile(r"\d:\d\d(?::\d\d)?(?:[.,]\d+)?\s*(?:[ap]m)?\s*(.*)$", re.I)
_DOTTED_CLOCK = re.compile(r"(?<=\d[ T])\d{1,2}(\.\d\d){1,2}(?!\d)")
_ZONE = re.compile(r"(z|utc|gmt|[+-]\d\d(:?\d\d)?)?", re.I)
# Three fields before the clock, or a basic ISO 8601 date. pandas would make up any that is missing.
_WHOLE_DATE = re.compile(_WEEKDAY + r"((\w+[-./, ]+){2}\d+(?![\d:])|\d{8})")


def shown_order(cells: Iterable[str], day: date | None) -> str | None:
    """The order, dmy or mdy, if dots, a number over 12 or the file's own `day` settle it."""
    orders = set()
    for match in filter(None, map(_NUMERIC.match, cells)):
        first, second = int(match[1]), int(match[3])
        if first > 12 or match[2] == ".":
            orders.add("dmy")
        elif second > 12:
            orders.add("mdy")
        elif day and first != second and {first, second} == {day.day, day.month}:
            orders.add("dmy" if first == day.day else "mdy")
    return orders.pop() if len(orders) == 1 else None


def of_hours(hours: Any) -> pd.DatetimeIndex:
    """The times of hours that count from 1970."""
    return pd.DatetimeIndex(np.asarray(hours, "datetime64[h]").astype("datetime64[us]"))


def _from_count(count: float) -> datetime:
    if 25569 <= count < 73051:  # A spreadsheet's days, from 1970 to 2099.
        return datetime(1899, 12, 30) + timedelta(milliseconds=round(count * 86400e3))
    for per_second in (1, 1e3):
        if 9e8 <= count / per_second < 4e9:
            return datetime(1970, 1, 1) + timedelta(seconds=count / per_second)
    raise ValueError("is neither a spreadsheet's day number nor a Unix time")


def parse(cell: str, order: str | None) -> datetime:
    """Gives UTC without a zone. The text of a ValueError continues "the cell …"."""
    if re.fullmatch(r"\d+([.,]\d+)?", cell) and not re.fullmatch(r"20\d{6}(\d{4}|\d{6})?", cell):
        return _from_count(float(cell.replace(",", ".")))
    cell = _DOTTED_CLOCK.sub(lambda clock: clock[0].replace(".", ":"), cell)
    zone = _CLOCK_AND_ZONE.search(cell)
    if zone and not _ZONE.fullmatch(zone[1]):
        raise ValueError(f"ends in '{zone[1]}'; give UTC, or an offset such as +01:00")
    numeric = _NUMERIC.match(cell)
    if numeric and order is None and int(numeric[1]) != int(numeric[3]):
        raise ValueError("could have the day or the month first; give --date-order dmy or mdy")
    if numeric:
        day, month = (numeric[1], numeric[3]) if order == "dmy" else (numeric[3], numeric[1])
        year = numeric[4] if len(numeric[4]) == 4 else f"20{numeric[4]}"
        if int(month) > 12:
            raise ValueError(f"has no month {month}, if its order is {order}")
        cell = f"{year}-{month:0>2}-{day:0>2} {cell[numeric.end() :].lstrip(', ')}"
    try:
        time = pd.Timestamp(cell, tz="UTC")
    except (ValueError, OverflowError):
        raise ValueError("is not a time such as 2026-03-01 12:00:00") from None
    if not (_WHOLE_DATE.match(cell) and 1970 <= time.year < 2200):
        raise ValueError("is not a whole date and time such as 2026-03-01 12:00:00")
    return time.tz_localize(None).to_pydatetime(warn=False)
