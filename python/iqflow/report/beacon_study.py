"""What is worked out for each beacon, before anything is drawn."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..propagation import itm
from ..tables.errors import InputError
from ..tables.table import Reading
from . import censored, geometry, heard, links, model, openings, terrain
from .beacons import Beacon
from .options import Options

USUAL_HEIGHT_M = 10.0
_PERCENTS = np.r_[np.geomspace(0.1, 50, 28), 100 - np.geomspace(50, 1, 12)[1:]]


class Study(NamedTuple):
    whole: Beacon  # With the history before --from.
    shown: Beacon
    openings: openings.Openings
    link: links.Link
    comparison: model.Comparison | None
    predicted: (
        "pd.Series[Any] | None"  # ITM's level, by the percentage of the time that reaches it.
    )
    remark: str  # On that.

    @property
    def open_for(self) -> pd.Timedelta:
        return sum((opening.open_for for opening in self.openings.found), pd.Timedelta(0))

    @property
    def detected(self) -> int:
        return int(np.isfinite(self.shown.snr["low"]).sum())


def course(beacon: Beacon, options: Options) -> tuple[float, float]:
    if options.locator and beacon.listed and beacon.listed.site:
        return geometry.course(options.locator, beacon.listed.site)
    return math.nan, math.nan


def _predict(
    beacon: Beacon, options: Options, reading: Reading
) -> tuple["pd.Series[Any] | None", str]:
    km, entry = course(beacon, options)[0], beacon.listed
    if beacon.is_hf or not entry or math.isnan(km + beacon.hz):
        return None, ""
    heights = options.height, USUAL_HEIGHT_M if math.isnan(entry.height_m) else entry.height_m
    profile = terrain.read(options.terrain, km, reading) if options.terrain else None
    path = itm.Path(km, beacon.hz / 1e6, heights, profile, options.climate)
    if why := path.outside():
        return None, f"{why}."
    loss, (median_loss,) = itm.loss_db(path, _PERCENTS), itm.loss_db(path, [50])
    ground = "the given terrain" if profile else "average terrain"
    remark = f"ITM predicts a median loss of {median_loss:.0f} dB over {ground}, and has no ducts. "
    sent_dbm, median = (
        entry.erp_dbm + model.DIPOLE_DBI + options.gain,
        censored.exceeded(beacon.level, 50),
    )
    if beacon.unit == "dBm" and not math.isnan(sent_dbm):
        return pd.Series(sent_dbm - loss, _PERCENTS), remark
    if not math.isfinite(median.low):
        return (
            None,
            f"{remark}To draw it, it needs a calibration and the power, or a measured median.",
        )
    remark += "Without a calibration and the power, its curve is moved to the measured median."
    return pd.Series(median.high + median_loss - loss, _PERCENTS), remark


def _check_model(outside: model.Model, studies: list[Study], reading: Reading) -> None:
    path, rows = outside.path, outside.rows
    if len(studies) > 1 and (rows["beacon"] == "").all():
        cause = f"the logs have {len(studies)} beacons; choose one with --beacon"
        raise InputError(f"{path}: it has no beacon column, and {cause}")
    used = {name for study in studies for name in model.names_for(outside, study.shown)}
    unlogged = rows["beacon"][~rows["beacon"].isin(list(used))].drop_duplicates()
    if len(unlogged):
        cause = f"the chosen logs have no rows of {', '.join(unlogged.iloc[:5])}"
        message = f"{path}:{unlogged.index[0]}: {cause}"
        if not used:
            raise InputError(message if studies else f"{path}: there is no beacon log to compare")
        reading.notes.append(message)
    if not any(study.comparison for study in studies):
        span = f"{rows['utc'].min():%Y-%m-%d %H:%M} to {rows['utc'].max():%Y-%m-%d %H:%M} UTC"
        raise InputError(f"{path}: no usable row of the logs falls in its times, {span}")


def _study(whole: Beacon, outside: model.Model | None, options: Options, reading: Reading) -> Study:
    def find(start: pd.Timestamp) -> openings.Openings:
        return (
            heard.find(whole.since(start))
            if whole.is_hf
            else openings.find(whole, options.opening, start)
        )

    shown, found = whole.since(options.start), find(options.start)
    ever = found if len(shown.rows) == len(whole.rows) else find(whole.rows.index[0])
    made = model.compare(outside, shown, options.gain) if outside else None
    return Study(
        whole, shown, found, links.of_beacon(whole, ever), made, *_predict(shown, options, reading)
    )


def make(
    beacons: Sequence[Beacon], outside: model.Model | None, options: Options, reading: Reading
) -> list[Study]:
    known = [b for b in beacons if not b.is_hf and not math.isnan(course(b, options)[0])]
    if options.terrain and len(known) != 1:
        cause = f"it must be of one path above HF with both ends known, and there are {len(known)}"
        raise InputError(f"{options.terrain}: {cause}; give --locator and --beacon")
    studies = [_study(beacon, outside, options, reading) for beacon in beacons]
    if outside:
        _check_model(outside, studies, reading)
    return studies
