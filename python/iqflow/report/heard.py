"""Openings of an HF path, which is open when it is heard."""

from typing import Any

import numpy as np
import pandas as pd

from .beacons import Beacon
from .openings import PAUSE, Opening, Openings

_ROWS = 5


def open_rows(beacon: Beacon) -> "pd.Series[Any]":
    """For each usable row, whether most of the five round it were detected. That bridges a fade,
    and takes no false alarm for an opening."""
    detected = np.isfinite(beacon.snr["low"][beacon.snr["high"].notna()])
    window = pd.Timedelta(seconds=_ROWS * beacon.cycle.total_seconds())
    near = pd.Series(detected).astype(float).rolling(window, center=True)
    return (near.mean() > 0.5) & (near.sum() > 1)


def find(beacon: Beacon) -> Openings:
    """The peaks are SNRs."""
    is_open, step = open_rows(beacon), beacon.cycle
    excess = pd.DataFrame({"db": beacon.snr["high"][is_open.index], "open": is_open})
    opened, found = beacon.snr["low"][is_open.index[is_open]], []
    for _, run in opened.groupby((opened.index.to_series().diff() >= PAUSE + step).cumsum()):
        open_for = pd.Timedelta(seconds=beacon.rows["cycle_s"][run.index].sum())
        times = run.index[0], run.index[-1] + step, open_for, run.index[int(run.argmax())]
        found.append(Opening(*times, float(run.max()), False, pd.Timedelta(0)))
    return Openings(step, excess, found)
