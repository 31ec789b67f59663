"""Makes logs for the report's tests. Importing it skips them if a package is missing."""

import numpy as np
import pytest

pd = pytest.importorskip("pandas")
for package in ("matplotlib", "bs4", "jinja2", "maidenhead", "pyproj", "itmlogic", "PyIRI"):
    pytest.importorskip(package)

START = pd.Timestamp("2026-03-01")
HOUR = pd.Timedelta(hours=1)
BEACON_HEADER = (
    "utc,beacon,freq_hz,offset_hz,drift_hz_min,c_dbfs,n0_dbfs_hz,snr2500_db,w50_hz,detected,"
    "limit_db,valid_fraction,clip_fraction,flags"
)


def times(count, cycle_s):
    return START + pd.to_timedelta(np.arange(count) * cycle_s, unit="s")


def beacon_rows(snr, call="GB3VHF", cycle_s=60, noise=-120.0, limit=-32.0, to_dbm=None):
    """An SNR under the limit is not detected."""
    snr = np.asarray(snr, float)
    seen = np.where(snr >= limit, 1.0, np.nan)
    rows = pd.DataFrame(columns=BEACON_HEADER.split(",")).assign(
        utc=times(len(snr), cycle_s),
        beacon=call,
        freq_hz=144.43e6 * seen,
        c_dbfs=(snr + noise + 33.98) * seen,
        n0_dbfs_hz=noise,
        snr2500_db=snr * seen,
        detected=(snr >= limit).astype(int),
        limit_db=np.where(snr < limit, limit, np.nan),
        valid_fraction=1.0,
        flags="",
    )
    if to_dbm is not None:
        rows = rows.assign(c_dbm=rows.c_dbfs + to_dbm, n0_dbm_hz=rows.n0_dbfs_hz + to_dbm)
    return rows


def doppler_rows(shift, cycle_s=1):
    return pd.DataFrame(
        {
            "utc": times(len(shift), cycle_s),
            "beacon": "WWV10",
            "shift_hz": shift,
            "level_dbfs": -60.0,
            "w50_hz": 0.1,
            "detected": 1,
            "valid_fraction": 1.0,
            "flags": "",
        }
    )


def echo_rows(seconds, kind, doppler=0.0, duration=0.2, carrier=143.05e6):
    return pd.DataFrame(
        {
            "utc": START + pd.to_timedelta(seconds, unit="s"),
            "freq_hz": carrier + np.asarray(doppler),
            "duration_s": duration,
            "kind": kind,
            "snr2500_db": 3.0,
            "doppler_hz": doppler,
            "valid_fraction": 1.0,
        }
    )


def write_file(path, rows):
    utc = np.char.add(np.datetime_as_string(rows.utc.to_numpy(), "us"), "Z")
    rows.assign(utc=utc).to_csv(path, index=False)
    return path


def write_days(folder, stage, rows):
    for day, own in rows.groupby(rows.utc.dt.floor("D")):
        write_file(folder / f"{stage}-{day:%Y-%m-%d}.csv", own)


def load(folder, *frames, listed=(), **selected):
    """The one beacon of a folder, after `frames` are written there."""
    from iqflow.report import beacons, logs
    from iqflow.tables import table

    if frames:
        write_file(folder / "events.csv", pd.concat(frames))
    reading = table.Reading()
    files = logs.find(folder, [], reading)
    (beacon,) = beacons.read(files, logs.Selection(**selected), list(listed), reading)
    return beacon
