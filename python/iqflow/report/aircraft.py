"""Predicts aircraft Doppler from tracks, and matches it with the measured events."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..tables import header
from ..tables.errors import fault
from ..tables.header import Column, scales
from ..tables.table import Reading, read_table
from . import geometry
from .beacon_list import METRES

LONGEST_STEP_S = 120  # A track is not carried across a longer one.
_HALF_SPAN_S = 2  # The rate of change is taken over twice this, which calms a track's jitter.

_DEGREES = {"deg": 1, "degrees": 1, "wgs84": 1}
_COLUMNS = {
    "time": header.TIME,
    "date": Column(("date",)),
    "latitude": Column(("latitude", "lat"), scales(**_DEGREES, n=1, s=-1), -90, 90),
    "longitude": Column(
        ("longitude", "lon", "long", "lng"), scales(**_DEGREES, e=1, w=-1), -180, 360
    ),
    "altitude": Column(
        ("geoaltitude", "altitude", "alt", "height", "baroaltitude"), METRES, -500, 1e5
    ),
    "aircraft": Column(
        ("aircraft", "aircraft_id", "id", "icao24", "icao", "hex", "callsign", "flight")
    ),
}


class Track(NamedTuple):
    name: str
    seconds: NDArray[np.float64]  # Unix time, ascending.
    position: NDArray[np.float64]


class Link(NamedTuple):
    transmitter: NDArray[np.float64]
    receiver: NDArray[np.float64]
    hz: float


def unix_seconds(times: Any) -> NDArray[np.float64]:
    return np.asarray(times, "datetime64[us]").astype(np.int64) / 1e6


def read(path: Path, reading: Reading) -> list[Track]:
    place = ["latitude", "longitude", "altitude"]
    table = read_table(path, _COLUMNS, ["time", *place], reading)
    rows = pd.DataFrame({key: table.numbers(key) for key in place})
    rows = rows.assign(utc=table.times("time"), aircraft=table.text("aircraft"))
    if not table.places["altitude"].unit:
        cause = "is too high for metres; name the unit, as in 'altitude (ft)'"
        table.refuse("altitude", rows["altitude"] > 20e3, cause)
    table.refuse_lost_seconds("time", rows, ["aircraft"])
    if empty := list(rows.index[rows.isna().any(axis=1)]):
        reading.notes.append(f"{path.name}:{empty[0]}: {len(empty)} rows have no whole position")

    tracks = []
    for name, fixes in rows.dropna().sort_values("utc", kind="stable").groupby("aircraft"):
        seconds = unix_seconds(fixes["utc"])
        position = geometry.cartesian(*fixes[place].to_numpy().T).reshape(-1, 3)
        step = np.diff(seconds)
        jump = np.linalg.norm(np.diff(position, axis=0), axis=1) > 5e3 + 1e3 * step
        cause = "is too far from the fix before it; several aircraft need a column named aircraft"
        table.refuse("latitude", pd.Series(jump & (not name), fixes.index[1:]), cause)
        first = np.append(True, step > 0)
        if first.sum() > 1:
            tracks.append(Track(str(name) or "Aircraft", seconds[first], position[first]))
    if not tracks:
        raise fault(path, table.header.line, "no aircraft has positions at two times")
    return tracks


def doppler(track: Track, link: Link, seconds: NDArray[np.float64]) -> NDArray[np.float64]:
    """−(1/λ)·d(R_tx + R_rx)/dt in Hz, or NaN where the track does not say."""
    breaks = np.flatnonzero(np.diff(track.seconds) > LONGEST_STEP_S)
    firsts = track.seconds[np.append(0, breaks + 1)]
    lasts = track.seconds[np.append(breaks, -1)]
    leg = np.maximum(np.searchsorted(firsts, seconds, side="right") - 1, 0)
    early = np.maximum(seconds - _HALF_SPAN_S, firsts[leg])
    late = np.minimum(seconds + _HALF_SPAN_S, lasts[leg])
    known = (firsts[leg] <= seconds) & (seconds <= lasts[leg]) & (late > early)

    def length(times: NDArray[np.float64]) -> Any:
        position = np.stack([np.interp(times, track.seconds, x) for x in track.position.T], -1)
        ends = link.transmitter, link.receiver
        return sum(np.linalg.norm(position - end, axis=-1) for end in ends)

    rate = (length(late) - length(early)) / np.where(known, late - early, np.nan)
    return -rate * link.hz / geometry.LIGHT_M_S


def match(events: pd.DataFrame, tracks: list[Track], link: Link) -> pd.DataFrame:
    """Gives each event, at its middle, the aircraft that is nearest in Doppler, if any is up."""
    middle = events["utc"] + pd.to_timedelta(events["duration_s"].fillna(0) / 2, unit="s")
    rows = pd.DataFrame({"utc": middle, "measured": events["doppler_hz"].astype(float)})
    rows = rows.dropna().sort_values("utc", ignore_index=True)
    seconds, measured = unix_seconds(rows["utc"]), rows["measured"].to_numpy()
    residual, names = np.full(len(rows), np.inf), np.full(len(rows), "", object)
    for track in tracks:
        first = np.searchsorted(seconds, track.seconds[0])
        during = np.arange(first, np.searchsorted(seconds, track.seconds[-1], side="right"))
        error = measured[during] - doppler(track, link, seconds[during])
        nearer = np.abs(error) < np.abs(residual[during])
        residual[during[nearer]], names[during[nearer]] = error[nearer], track.name
    return rows.assign(aircraft=names, residual=np.where(np.isinf(residual), np.nan, residual))
