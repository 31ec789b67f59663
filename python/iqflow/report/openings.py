"""Finds the times when a path stood well above its own median.

It works on C and not on SNR, so a drop of the local noise is no opening.
"""

from typing import NamedTuple

import pandas as pd

from . import censored
from .beacons import HISTORY, Beacon

LEAST_HISTORY = pd.Timedelta(days=1)
PAUSE = pd.Timedelta(minutes=30)  # A shorter one does not end an opening.
_FLOOR = -1e6  # Stands in for −∞, which a rolling window would drop.


class Opening(NamedTuple):
    start: pd.Timestamp
    end: pd.Timestamp
    open_for: pd.Timedelta
    peak_time: pd.Timestamp
    peak_db: float
    at_least: bool  # The 30-day median is an upper limit.
    history: pd.Timedelta


class Openings(NamedTuple):
    step: pd.Timedelta
    excess: pd.DataFrame  # For each step: db, whether that is only a limit, and whether it is open.
    found: list[Opening]


def step_for(cycle: pd.Timedelta) -> pd.Timedelta:
    """Ten minutes, or as much more as holds five rows."""
    steps = [pd.Timedelta(minutes=minutes) for minutes in (10, 15, 30, 60, 180, 360, 1440)]
    return next((step for step in steps if step >= 4.9 * cycle), steps[-1])


def find(beacon: Beacon, threshold_db: float, start: pd.Timestamp) -> Openings:
    step = step_for(beacon.cycle)
    level = censored.medians(beacon.level, beacon.rows["cycle_s"], step)
    past = level.clip(lower=_FLOOR).rolling(
        HISTORY, min_periods=LEAST_HISTORY // step, closed="left"
    )
    usual, history = past.median(), past["high"].count()

    # Missing rows count against an opening, or an aircraft could fill what is left of a step.
    bar = usual["high"].reindex(beacon.level.index, method="ffill") + threshold_db
    above_s = beacon.rows["cycle_s"].where(beacon.level["low"] >= bar).resample(step).sum()
    limit = level["low"] < _FLOOR
    excess = pd.DataFrame(
        {
            "db": level["low"].mask(limit, level["high"]) - usual["high"],
            "limit": limit,
            "open": (above_s > step.total_seconds() / 2) & ~limit,
        }
    )
    excess = excess[excess.index > start - step]

    opened = excess["db"][excess["open"]]
    found = []
    for _, run in opened.groupby((opened.index.to_series().diff() >= PAUSE + step).cumsum()):
        peak = run.index[int(run.argmax())]
        at_least = bool(usual["high"][peak] - usual["low"][peak] > 0.05)
        times = run.index[0], run.index[-1] + step, len(run) * step, peak
        found.append(Opening(*times, float(run.max()), at_least, int(history[peak]) * step))
    return Openings(step, excess, found)
