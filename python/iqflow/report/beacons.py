"""One path's rows, as levels, limits and gaps."""

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from ..tables.table import Reading
from . import beacon_list, censored, logs, ncdxf

HISTORY = pd.Timedelta(days=30)
HF_BELOW_HZ = 35e6
BANDWIDTH_DB = 10 * math.log10(2500)


class Beacon(NamedTuple):
    """The frames share one UTC index, and are NaN at gaps and damaged rows."""

    name: str
    call: str
    listed: beacon_list.Listed | None
    hz: float
    rows: pd.DataFrame  # With noise, and to_dbm, which turns a level into dBm where it can.
    level: pd.DataFrame  # Low and high, as in `censored`.
    snr: pd.DataFrame
    unit: str  # Of level and noise.

    def since(self, start: pd.Timestamp) -> "Beacon":
        keep = self.rows.index >= start
        return self._replace(rows=self.rows[keep], level=self.level[keep], snr=self.snr[keep])

    @property
    def cycle(self) -> pd.Timedelta:
        return pd.Timedelta(seconds=self.rows["cycle_s"].median())

    @property
    def is_hf(self) -> bool:
        """Such a path is open when it is heard."""
        return self.hz < HF_BELOW_HZ

    @property
    def usable(self) -> int:
        return int(self.snr["high"].count())


def from_rows(
    name: str, call: str, rows: pd.DataFrame, listed: list[beacon_list.Listed], reading: Reading
) -> Beacon:
    detected, noise = rows["detected"], rows["n0_dbfs_hz"]
    snr = censored.pairs(rows["snr2500_db"], rows["limit_db"], detected)
    level = censored.pairs(rows["c_dbfs"], rows["limit_db"] + noise + BANDWIDTH_DB, detected)
    unusable = rows["damaged"] | snr["high"].isna() | level["high"].isna()
    snr.loc[unusable] = level.loc[unusable] = math.nan

    # A torn row can have lost its last cell, which is one of those in dBm.
    to_dbm = (rows["c_dbm"] - rows["c_dbfs"]).fillna(rows["n0_dbm_hz"] - noise).ffill(limit=1)
    known = to_dbm[~unusable].notna()
    calibrated = bool(known.any() and known.all())
    if calibrated:
        level, noise, to_dbm = level.add(to_dbm, axis=0), noise + to_dbm, to_dbm * 0
    elif known.any():
        reading.notes.append(f"{name}: only some rows are calibrated, so all are shown in dBFS")

    scheduled = rows["scheduled_hz"].iloc[0] if "scheduled_hz" in rows else 0
    heard = pd.Series([scheduled]) if scheduled else rows["freq_hz"].dropna()
    hz = float(heard.median()) if len(heard) else math.nan
    entry = beacon_list.look_up(listed, call, hz)
    if ncdxf.call_of(call) and (scheduled or hz < HF_BELOW_HZ) and not (entry and entry.site):
        entry = ncdxf.listed(call, hz)
    if entry and abs(entry.hz - hz) > hz / 100:
        both = f"{entry.hz / 1e6:g} MHz but was heard at {hz / 1e6:g} MHz"
        reading.notes.append(f"{name} is listed at {both}, which is used")
    elif entry:
        hz = entry.hz
    kept = rows[["cycle_s", "valid", "flags"]].assign(
        noise=noise.mask(unusable), to_dbm=to_dbm, damaged=unusable & (rows["valid"] > 0)
    )
    return Beacon(name, call, entry, hz, kept, level, snr, "dBm" if calibrated else "dBFS")


def _by_ncdxf_band(frames: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Adds scheduled_hz. A call that was logged on several bands in turn gets a name for each."""
    if not any(ncdxf.call_of(name) for rows in frames for name in rows["beacon"].unique()):
        return frames
    rows = pd.concat(frames, ignore_index=True).assign(scheduled_hz=0.0)
    for name, own in rows.groupby("beacon"):
        if ncdxf.call_of(str(name)):
            hz = rows.loc[own.index, "scheduled_hz"] = ncdxf.scheduled_hz(str(name), own["utc"])
            if hz.min() < hz.max():
                rows.loc[own.index, "beacon"] = [f"{name}@{each:.0f}" for each in hz]
    return [rows]


def read(
    files: list[logs.LogFile],
    selection: logs.Selection,
    listed: list[beacon_list.Listed],
    reading: Reading,
) -> Iterator[Beacon]:
    """Each beacon that has selected rows, with the history before them that its median needs."""
    longer = dataclasses.replace(selection, start=selection.start - HISTORY)
    frames = _by_ncdxf_band(logs.read_all(files, "beacon", longer, reading))
    for name, call, rows in logs.series(frames, "beacon"):
        if rows.index[-1] >= selection.start:
            yield from_rows(name, call, rows, listed, reading)
