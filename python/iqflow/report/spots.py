"""All the spots of a folder, and the hours in which each band was listened to."""

import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..propagation import bands
from ..tables import bulk
from ..tables.csv_file import read_text
from ..tables.table import Reading
from . import logs, spot_files

BAND_COUNT = len(bands.BANDS)
_LEAST_TWELFTHS = 8
_WSPRNET_ROW = re.compile(r"\d+([,;\t])\d{9,10}\1[\w/-]+\1[A-R]{2}\d\d", re.I)
_TYPES = {
    "second": np.uint32,
    "band": np.int8,
    "call": np.uint32,
    "square": np.int16,
    "snr": np.int8,
}


class Spots(NamedTuple):
    rows: pd.DataFrame  # With the columns of _TYPES. An unknown square is −1.
    first_hour: int  # Since 1970, and at midnight.
    observed: Any  # By hour and band.
    is_brief: Any  # The same: listening began late in the hour, or ended early.
    noise: Any  # The same: the median in dBFS/Hz, or NaN.
    is_inferred: bool  # Some hours count as observed only because they have spots.
    locator: str | None  # The station's own, if the logs give it.

    @property
    def hours(self) -> Any:
        return self.rows["second"].to_numpy() // 3600 - np.uint32(self.first_hour)

    @property
    def bands(self) -> list[int]:
        return np.flatnonzero(self.observed.any(0)).tolist()

    def time_of(self, hour: int) -> pd.Timestamp:
        return pd.Timestamp(3600 * (self.first_hour + hour), unit="s")

    def since(self, start: pd.Timestamp) -> "Spots":
        hour = int(start.timestamp()) // 3600 - self.first_hour
        if hour <= 0:
            return self
        later = (np.arange(len(self.observed)) >= hour)[:, None]
        rows = self.rows[self.rows["second"] >= start.timestamp()]
        return self._replace(
            rows=rows, observed=self.observed & later, noise=np.where(later, self.noise, np.nan)
        )


def _kind(path: Path) -> str | None:
    name = path.name.upper()
    name = name.removesuffix(path.suffix.upper()) if path.suffix.lower() in bulk.PACKED else name
    if name.startswith((".", "~$")) or not path.is_file():
        return None
    if re.search(r"(?<![A-Z])ALL(?![A-Z]).*\.TXT$", name):
        return "all_wspr_txt" if "WSPR" in name else "all_txt"
    is_archive = name.startswith("WSPRSPOTS") and (name.endswith(".CSV") or path.suffix == ".zip")
    start = re.sub('[" ]', "", read_text(path, 200)) if name.endswith(".CSV") else ""
    if is_archive or _WSPRNET_ROW.match(start):
        return "wsprnet"
    return None


def find(source: Path) -> list[logs.LogFile]:
    """The files of other programs, which have no header."""
    paths = sorted(source.iterdir()) if source.is_dir() else [source]
    return [logs.LogFile(path, kind, "", None) for path in paths if (kind := _kind(path))]


def _in_period(seconds: Any, selection: logs.Selection) -> Any:
    return (seconds >= max(selection.start.timestamp(), 0)) & (
        seconds < min(selection.end.timestamp(), 2**32)
    )


def _without_strays(
    file: logs.LogFile, parts: list[pd.DataFrame], reading: Reading
) -> list[pd.DataFrame]:
    """A few spots in the future have a wrong date, and the forecast would start from there."""
    tomorrow = time.time() + 86400
    strays = [second for part in parts for second in part["second"][part["second"] > tomorrow][:99]]
    if not strays or 20 * sum((p["second"] > tomorrow).sum() for p in parts) > sum(map(len, parts)):
        return parts
    day = pd.Timestamp(strays[0], unit="s")
    reading.notes.append(
        f"{file.path.name}: spots in the future, as on {day:%Y-%m-%d}, are left out"
    )
    return [part[part["second"] <= tomorrow] for part in parts]


def _compact(
    file: logs.LogFile, parts: Iterable[pd.DataFrame], selection: logs.Selection, reading: Reading
) -> list[pd.DataFrame]:
    kept, outside = [], 0
    for part in parts:
        part = part[_in_period(part["second"], selection)]
        part = part.assign(
            band=bands.number_of(part["mhz"].to_numpy()), snr=part["snr"].fillna(0).round()
        )
        outside += (part["band"] < 0).sum()
        kept.append(part.loc[part["band"] >= 0, list(_TYPES)].astype(_TYPES))
    kept = _without_strays(file, kept, reading)
    if outside:
        cause = "have no frequency in an amateur band, and are left out"
        reading.notes.append(f"{file.path.name}: {outside:,} spots {cause}")
    return kept


def _hourly_noise(
    file: logs.LogFile, selection: logs.Selection, reading: Reading
) -> Iterable[pd.DataFrame]:
    """An hour is observed if two of its twelfths have a row."""
    for rows in spot_files.noise(file.path, reading):
        rows = rows.assign(
            band=bands.number_of(rows["freq_hz"].to_numpy() / 1e6), hour=rows["utc"] // 3600
        )
        rows = rows[_in_period(rows["utc"], selection) & (rows["band"] >= 0)]
        hours = rows.assign(twelfth=rows["utc"] // 300).groupby(["hour", "band"])
        found = hours.agg(
            db=("n0_dbfs_hz", "median"), start=("twelfth", "min"), end=("twelfth", "max")
        )
        yield found[found["start"] < found["end"]].reset_index()


def _without_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    """One spot can be in several logs. Those with no call cannot be told apart, and all stay."""
    key = rows["call"].to_numpy(np.uint64) << 32
    key |= rows["second"].to_numpy() ^ rows["band"].to_numpy(np.uint32) << 27
    order = np.argsort(key, kind="stable")
    key = key[order]
    is_new = np.ones(len(rows), bool)
    is_new[order[1:][key[1:] == key[:-1]]] = False
    return rows[is_new | (rows["call"] == 0)]


def _with_squares(rows: pd.DataFrame) -> pd.DataFrame:
    """Most messages have no locator, so they take the latest that their sender gave."""
    square, call = rows["square"].to_numpy(), rows["call"].to_numpy()
    told = rows.loc[(square >= 0) & (call > 0), ["call", "square"]].drop_duplicates(
        "call", keep="last"
    )
    places = pd.Index(told["call"]).get_indexer(pd.Index(call))
    return rows.assign(
        square=np.where(square >= 0, square, np.r_[told["square"], -1].astype(np.int16)[places])
    )


def _inferred_twelfths(heard: Any) -> Any:
    """By hour, twelfth and band. On a day when most active hours have spots on several bands, the
    receiver is taken to listen to all of that day's bands at once."""
    days = heard.reshape(-1, 24, 12, BAND_COUNT)
    counts = days.any(2).sum(2)
    is_wide = (2 * (counts > 1).sum(1) > (counts > 0).sum(1))[:, None, None, None]
    shared = is_wide & days.any(3, keepdims=True) & days.any((1, 2), keepdims=True)
    return (days | shared).reshape(heard.shape)


def _brief_hours(twelfths: Any) -> Any:
    """Between two observed hours, the receiver is taken to have stayed on."""
    observed = np.pad(twelfths.any(1), ((1, 1), (0, 0)))
    late = np.where(observed[:-2], 0, twelfths.argmax(1))
    early = np.where(observed[2:], 0, twelfths[:, ::-1].argmax(1))
    return 12 - late - early < _LEAST_TWELFTHS


def read(
    files: list[logs.LogFile], selection: logs.Selection, call: str | None, reading: Reading
) -> Spots | None:
    station = spot_files.Station(call)
    readers = {
        "spots": spot_files.skim,
        "all_txt": spot_files.all_txt,
        "all_wspr_txt": spot_files.all_wspr_txt,
        "wsprnet": station.wsprnet,
    }
    parts = [pd.DataFrame(columns=list(_TYPES)).astype(_TYPES)]
    levels: list[pd.DataFrame] = []
    for file in filter(selection.covers, files):
        if file.kind in readers:
            parts += _compact(file, readers[file.kind](file.path, reading), selection, reading)
        elif file.kind == "noise":
            levels += _hourly_noise(file, selection, reading)
    rows = pd.concat(parts, ignore_index=True)
    parts.clear()
    rows = _with_squares(_without_repeats(rows))
    no_rows = pd.DataFrame(columns=["hour", "band", "db", "start", "end"], dtype=int)
    quiet = pd.concat(levels) if levels else no_rows
    hours = rows["second"].to_numpy() // 3600
    every = np.r_[np.unique(hours), quiet["hour"]].astype(int)
    if not len(every):
        return None

    first = int(every.min()) // 24 * 24
    heard = np.zeros(((every.max() - first) // 24 * 24 + 24, 12, BAND_COUNT), bool)
    logged, noise = np.zeros_like(heard), np.full(heard[:, 0].shape, np.nan)
    twelfths = rows["second"].to_numpy() // 300 - np.uint32(12 * first)
    heard.reshape(-1, BAND_COUNT)[twelfths, rows["band"]] = True
    for end in "start", "end":
        logged.reshape(-1, BAND_COUNT)[quiet[end].astype(int) - 12 * first, quiet["band"]] = True
    noise[quiet["hour"].astype(int) - first, quiet["band"]] = quiet["db"]
    has_noise = np.repeat(logged.reshape(-1, 24 * 12, BAND_COUNT).any(1), 24, 0)
    inferred = _inferred_twelfths(heard) & ~has_noise[:, None]
    listening = logged | heard | inferred
    return Spots(
        rows,
        first,
        listening.any(1),
        _brief_hours(listening),
        noise,
        bool(inferred.any()),
        station.locator,
    )
