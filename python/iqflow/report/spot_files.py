"""Reads the files that spots come in, some hundred thousand at a time.

Each part is a frame of `second` since 1970, `mhz`, `call` as a hash, `square` and `snr`.
"""

import csv
import functools
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..tables import bulk, header
from ..tables.bulk import NO_TIME, each, seconds
from ..tables.errors import InputError, fault
from ..tables.header import Column, scales
from ..tables.table import Reading
from .regions import square_of

_CALL = re.compile(r"<?([A-Z0-9/]*\d[A-Z0-9/]*[A-Z][A-Z0-9/]*)>?", re.I)
_SNR = scales(db=1), -60, 100
_SKIM = {
    "utc": header.TIME._replace(names=["utc"]),
    "freq_hz": Column(["freq_hz"], scales(hz=1), 0, 1e12),
    "call": Column(["call"]),
    "locator": Column(["locator"]),
    "snr2500_db": Column(["snr2500_db"], *_SNR),
}
_NOISE = {name: _SKIM[name] for name in ("utc", "freq_hz")} | {
    "n0_dbfs_hz": Column(["n0_dbfs_hz"], scales(hz=1), -1e3, 1e3)
}
_WSPRNET = {
    "time": header.TIME,
    "reporter": Column(["reporter"]),
    "reporter_grid": Column(["reporter_grid"]),
    "snr": Column(["snr"], *_SNR),
    "frequency": Column(["frequency"], scales(mhz=1), 0, 1e6),
    "call": Column(["call"]),
    "grid": Column(["grid"]),
}
_WSPRNET_REST = ["power", "drift", "distance", "azimuth", "band", "version", "code"]


@functools.lru_cache(1 << 18)
def _hash_of_call(word: str) -> int:
    """It is 0 for a word that is no call."""
    call = _CALL.fullmatch(word)
    return zlib.crc32(call[1].upper().encode()) if call else 0


def _calls(cells: "pd.Series[Any]") -> Any:
    return each(cells, _hash_of_call, 0, np.uint32)


def _squares(cells: "pd.Series[Any]") -> Any:
    return each(cells, square_of, -1, np.int16)


def _numbers(cells: "pd.Series[Any]") -> Any:
    codes, words = pd.factorize(cells.to_numpy(object))
    return np.append(pd.to_numeric(words, errors="coerce").astype(float), np.nan)[codes]


def _part(second: Any, mhz: Any, call: Any, square: Any, snr: Any) -> pd.DataFrame:
    columns = {"second": second, "mhz": mhz, "call": call, "square": square, "snr": snr}
    return pd.DataFrame({name: np.asarray(values) for name, values in columns.items()})


def noise(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    """Of skim's rows of noise, a sample tells each hour's level and that it was observed."""
    return bulk.read(path, _NOISE, reading, about=8000)


def skim(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    for rows in bulk.read(path, _SKIM, reading):
        sender = _calls(rows["call"]), _squares(rows["locator"])
        yield _part(rows["utc"], rows["freq_hz"] / 1e6, *sender, rows["snr2500_db"])


def _lines(
    path: Path, reading: Reading, width: int, like: str, read: Callable[[pd.DataFrame], Any]
) -> Iterator[pd.DataFrame]:
    """WSJT-X also notes other things in these files, so a line that is no spot is passed over."""
    spots, others, first = 0, 0, 0
    layout = {"sep": r"\s+", "quoting": csv.QUOTE_NONE, "on_bad_lines": "skip"}
    for words in bulk.chunks(path, names=range(width), dtype=object, **layout):
        part, is_harmless = read(words)
        is_spot = (
            (part["second"] != NO_TIME) & (part["mhz"] >= 0) & part["snr"].between(*_SNR[1:])
        ).to_numpy()
        is_other = ~is_spot & ~is_harmless & words[0].notna().to_numpy()
        first = first or (int(words.index[is_other][0]) if is_other.any() else 0)
        spots, others = spots + is_spot.sum(), others + is_other.sum()
        yield part[is_spot & ~is_harmless]
    if others and not spots:
        raise fault(path, first, f"no line is a spot like '{like}'")
    if others:
        more = f", nor are {others - 1:,} more" if others > 1 else ""
        reading.notes.append(f"{path.name}:{first}: the line is not a spot like '{like}'{more}")


def _all_txt_part(words: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    """The sender is the second word of the message, or the third in CQ DX K1ABC FN42."""
    second, third = _calls(words[8]), _calls(words[9])
    is_directed = (words[7] == "CQ").to_numpy() & (second == 0)
    has_roger = (words[9] == "R").to_numpy()
    square = np.where(is_directed | has_roger, _squares(words[10]), _squares(words[9]))
    call = np.where(is_directed, third, second)
    when = seconds(words[0], "%y%m%d_%H%M%S")
    part = _part(when, _numbers(words[1]), call, np.where(call > 0, square, -1), _numbers(words[4]))
    part.loc[(words[2] != "Rx").to_numpy(), "second"] = NO_TIME
    return part, (words[2] == "Tx").to_numpy()


def all_txt(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    like = "260301_120000 14.074 Rx FT8 -10 0.1 800 CQ K1ABC FN42"
    return _lines(path, reading, 16, like, _all_txt_part)


def _all_wspr_part(words: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    """Before version 2.2, the sync came between the time and the SNR."""
    is_old = np.isfinite(_numbers(words[5]))

    def column(number: int, read: Callable[[Any], Any]) -> Any:
        return np.where(is_old, read(words[number + 1]), read(words[number]))

    day, clock = seconds(words[0], "%y%m%d"), seconds(words[1], "%H%M")
    when = np.where((day == NO_TIME) | (clock == NO_TIME), NO_TIME, day + clock % 86400)
    part = _part(
        when, column(4, _numbers), column(5, _calls), column(6, _squares), column(2, _numbers)
    )
    return part, (words[2] == "Transmitting").to_numpy()


def all_wspr_txt(path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
    like = "260301 1200 -10 0.1 14.0971000 K1ABC FN42 37"
    return _lines(path, reading, 20, like, _all_wspr_part)


@dataclass
class Station:
    """Whose spots are taken from wsprnet's archive: those that it heard, and its own as others
    heard them. Without a call, it is the only reporter or the only sender."""

    call: str | None
    locator: str | None = None  # That the archive gives for it.

    def _choose(self, path: Path, rows: pd.DataFrame) -> str:
        alone = [rows[end].iloc[0] for end in ("reporter", "call") if rows[end].nunique() == 1]
        if not alone:
            raise InputError(f"{path}: it holds many stations' spots; give yours with --station")
        return str(alone[0]).upper()

    def wsprnet(self, path: Path, reading: Reading) -> Iterator[pd.DataFrame]:
        titles, found = ["id", *_WSPRNET, *_WSPRNET_REST], 0
        for rows in bulk.read(path, _WSPRNET, reading, titles):
            if rows.empty:
                continue
            self.call = (self.call or self._choose(path, rows)).upper()
            ends = ("reporter", "reporter_grid"), ("call", "grid")
            for (near, near_grid), (far, far_grid) in (ends, ends[::-1]):
                own = rows[each(rows[near], lambda call: call.upper() == self.call, False, bool)]
                self.locator = next(iter(own[near_grid].dropna()[-1:]), self.locator)
                found += len(own)
                yield _part(
                    own["time"],
                    own["frequency"],
                    _calls(own[far]),
                    _squares(own[far_grid]),
                    own["snr"],
                )
        if not found:
            reading.notes.append(f"{path.name}: it has no spots of {self.call or 'any station'}")
