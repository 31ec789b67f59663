"""Hourly meteor counts. An hour that was not observed has no row."""

import re
from datetime import datetime
from pathlib import Path

import pandas as pd

from ..tables import header
from ..tables.header import Column, scales
from ..tables.table import Reading, read_table
from .logs import Selection

_NAME = re.compile(r"RMOB-(\d{4})(\d\d)\.dat", re.I)
_COUNTS = {
    "stamp": Column(["stamp"]),
    "hour": Column(["hour"], scales(), 0, 23),
    "count": Column(["count"], scales(), 0, 1e9),
}
_HOURS = {"utc": header.TIME, "observed_s": Column(["observed_s"], scales(s=1), 0, 86400)}


def _hour(cell: str) -> datetime:
    try:
        return datetime.strptime(cell if len(cell) == 10 else "", "%Y%m%d%H")
    except ValueError:
        raise ValueError("is not an hour as YYYYMMDDHH") from None


def _month(path: Path, reading: Reading) -> pd.DataFrame:
    table = read_table(path, _COUNTS, [], reading, log=True, titles=list(_COUNTS))
    utc = table.text("stamp", _hour).astype("datetime64[us]")
    table.refuse("hour", table.numbers("hour") != utc.dt.hour, "is not the hour of the stamp")
    rows = pd.DataFrame({"utc": utc, "count": table.numbers("count")}).dropna()
    counts = rows.groupby("utc").last().assign(observed_s=float("nan"))
    beside = path.with_suffix(".hours.csv")
    if beside.is_file():
        hours = read_table(beside, _HOURS, list(_HOURS), reading, log=True)
        counts["observed_s"] = hours.numbers("observed_s").groupby(hours.times("utc")).max()
    return counts[counts["observed_s"] != 0]


def read(folder: Path, selection: Selection, reading: Reading) -> pd.DataFrame | None:
    """By UTC: count, and observed_s where it is known."""
    first, last = (f"{time:%Y%m}" for time in (selection.start, selection.end))
    months = [
        _month(path, reading)
        for path in (sorted(folder.iterdir()) if folder.is_dir() else [])
        if (name := _NAME.fullmatch(path.name)) and first <= name[1] + name[2] <= last
    ]
    if not months:
        return None
    counts = pd.concat(months).groupby(level=0).last()
    counts = counts[(counts.index >= selection.start.floor("h")) & (counts.index < selection.end)]
    return counts if len(counts) else None


def from_echoes(echoes: pd.DataFrame) -> pd.DataFrame:
    """Without RMOB files, only an echo of some kind shows that an hour was observed."""
    meteor = echoes["kind"].isin(["underdense", "overdense"])
    count = meteor.groupby(echoes["utc"].dt.floor("h")).sum().astype(float)
    return pd.DataFrame({"count": count, "observed_s": float("nan")})
