"""Logs of spots under an invented sky, which shares no code and no constant with the HF model.

Each city's highest frequency follows the sun at the middle of its path, and its lowest the sunlit
share. Both move from day to day and from hour to hour, and storms lower the highest for days.
"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

START = pd.Timestamp("2026-01-01")
HOME = "JO21"
DIALS_KHZ = np.array([1840, 3573, 5357, 7074, 10136, 14074, 18100, 21074, 24915, 28074])

# Latitude, longitude, and how many stations are active there.
CITIES = np.array([
    (40, -3, 9), (45, 11, 9), (60, 16, 5), (54, 33, 8), (44, 25, 5), (32, 35, 1.5), (28, -15, 1),
    (-26, 28, 0.7), (55, 80, 2), (20, 77, 0.5), (36, 138, 5), (-7, 110, 1.5), (-33, 148, 1.2),
    (-39, 175, 0.4), (38, -119, 3), (41, -77, 9), (33, -92, 5), (18, -67, 0.8), (-25, -50, 2),
])  # fmt: skip


def _wander(rng: Any, hours: float, *shape: int) -> Any:
    kept = np.exp(-1 / hours)
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.standard_normal(shape), axis=0)


def make(days: int, rng: Any) -> tuple[Any, Any]:
    """The relative rate of spots by hour, band and city; and the storms' strength."""
    hours, (north, east, activity) = np.arange(24 * days), CITIES.T
    onsets = (rng.random(len(hours)) < 1 / 240) * rng.uniform(0.4, 1.2, len(hours))
    storm = lfilter([0.12], np.poly([np.exp(-1 / 30), np.exp(-1 / 6)]), onsets) * 2
    reach = np.hypot(north - 51.5, 0.6 * (east - 5)) / 60  # About 1 across an ocean.
    sun = np.cos(2 * np.pi * (hours[:, None] + (east + 5) / 30 - 13.5) / 24)
    changes = 0.09 * _wander(rng, 120, len(hours), 1) + 0.07 * _wander(rng, 30, *sun.shape)
    changes += 0.06 * _wander(rng, 4, *sun.shape) - 0.4 * storm[:, None] * (0.7 + north / 120)
    highest = (9 + 11 * np.minimum(1.6 * reach, 1)) * (1 + 0.45 * sun) * np.exp(changes)
    lowest = (1.2 + 2.5 * reach + 9 * np.sqrt(reach) * (sun + 0.3).clip(0)) * (
        1 + 0.5 * storm[:, None]
    )
    mhz = DIALS_KHZ[:, None] / 1e3
    inside = np.minimum(np.log(highest[:, None] / mhz) / 0.02, np.log(mhz / lowest[:, None]) / 0.04)
    return activity / (1 + np.exp(-inside.clip(-50, 50))), storm


def _locators(north: Any, east: Any) -> Any:
    x, y = ((east + 180) % 360 // 2).astype(int), (north + 90).astype(int)
    codes = np.stack([65 + x // 10, 65 + y // 10, 48 + x % 10, 48 + y % 10], -1)
    return codes.astype(np.uint8).view("S4")[..., 0].astype(str)


def _utc(seconds: Any) -> Any:
    distinct, places = np.unique(seconds, return_inverse=True)
    times = START + pd.to_timedelta(distinct, unit="s")
    return times.strftime("%Y-%m-%dT%H:%M:%S.%fZ").to_numpy()[places]


def write(folder: Path, days: int, spots: int, rng: Any, noise_s: int = 300) -> None:
    """As skim logs them, with a table kp.csv. The receiver is off for 3 % of the time."""
    rates, storm = make(days, rng)
    is_on = _wander(rng, 12, len(rates)) < 1.9
    counts = rng.poisson(rates * is_on[:, None, None] * spots / rates[is_on].sum())
    places = CITIES[:, None, :2] + rng.normal(0, [2, 3.5], (len(CITIES), 2000, 2))
    locators = _locators(places[..., 0], places[..., 1])
    for day in range(days):
        own = counts[24 * day : 24 * day + 24]
        hour, band, city = np.unravel_index(np.repeat(np.arange(own.size), own.ravel()), own.shape)
        station, seconds = rng.integers(2000, size=len(hour)), 3600 * (24 * day + hour)
        seconds += 15 * rng.integers(240, size=len(hour))
        calls = pd.Series(2000 * city + station).map("K{}A".format)
        rows = pd.DataFrame(
            {"utc": _utc(seconds), "dial_hz": 1000 * DIALS_KHZ[band], "mode": "FT8"}
        )
        rows["message"] = "CQ " + calls + " " + locators[city, station]
        rows = rows.assign(freq_hz=rows["dial_hz"] + 1234.56, offset_hz=1234.56, duration_s=15)
        rows = rows.assign(
            snr2500_db=rng.integers(-230, 100, len(hour)) / 10, dt_s=0.123, audio_hz=1234.56
        )
        rows = rows.assign(
            call=calls, locator=np.where(rng.random(len(hour)) < 0.6, locators[city, station], "")
        )
        rows = rows.assign(
            power_dbm="",
            drift_hz_min=0,
            w50_hz="0.123",
            n0_dbfs_hz="-120.12",
            assisted=0,
            margin_bits="55.5",
            valid_fraction=1,
        )
        date = f"{START + pd.Timedelta(days=day):%Y-%m-%d}"
        rows.sort_values("utc").to_csv(folder / f"skim-{date}.csv", index=False)

        seconds = np.arange(86400 * day, 86400 * (day + 1), noise_s)
        seconds, khz = (
            x.ravel()
            for x in np.meshgrid(seconds[is_on[seconds // 3600]], DIALS_KHZ, indexing="ij")
        )
        level = (
            -95 - 25 * np.log10(khz / 1e3) + 9e3 / (khz + 1e3) * np.cos(2 * np.pi * seconds / 86400)
        )
        noise = pd.DataFrame(
            {"utc": _utc(seconds), "dial_hz": 1000 * khz, "mode": "FT8", "freq_hz": 1000 * khz}
        )
        noise["n0_dbfs_hz"] = (level + rng.normal(0, 1, len(khz)) + rng.normal()).round(2)
        noise = noise.assign(spots=1, median_dt_s="0.1", hurried=0, valid_fraction=1)
        noise.to_csv(folder / f"skim-noise-{date}.csv", index=False)
    kp = {"kp": (1.5 + 6 * storm[::3]).clip(0, 9).round(1), "dice": rng.integers(1, 7, 8 * days)}
    pd.DataFrame({"time": _utc(10_800 * np.arange(8 * days))} | kp).to_csv(
        folder / "kp.csv", index=False
    )
