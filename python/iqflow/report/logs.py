"""Finds the logs in a folder, tells their kinds apart, and reads their rows."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..tables import header
from ..tables.csv_file import read_text
from ..tables.errors import InputError
from ..tables.header import Column, scales
from ..tables.table import Reading, read_table

DAY = pd.Timedelta(days=1)
FLAGS = ("gap", "clipped", "ungated", "unreferenced", "retuned", "dc")
MOST_CLIPPED = 1e-3  # A few samples, as lightning clips, do a narrow line no harm.
ECHO_KINDS = ("underdense", "overdense", "aircraft", "interference")

_DAILY = re.compile(r"(.+)-(\d{4}-\d\d-\d\d)(-\d+)?")


class Kind(NamedTuple):
    marks: tuple[str, ...]  # No other kind has two of these, so one can be missed and named.
    required: tuple[str, ...]
    optional: tuple[str, ...]


KINDS = {
    # spot_files.py reads these two.
    "spots": Kind(("message", "audio_hz", "dt_s"), (), ()),
    "noise": Kind(("spots", "median_dt_s", "hurried"), (), ()),
    "beacon": Kind(
        ("c_dbfs", "n0_dbfs_hz", "limit_db"),
        ("beacon", "c_dbfs", "n0_dbfs_hz", "snr2500_db", "detected", "limit_db"),
        ("freq_hz", "c_dbm", "n0_dbm_hz"),
    ),
    "doppler": Kind(
        ("shift_hz", "level_dbfs", "w50_hz"),
        ("shift_hz", "level_dbfs", "detected"),
        ("beacon", "w50_hz"),
    ),
    "sound": Kind(
        ("delay_spread_s",),
        ("delay_spread_s",),
        ("mean_delay_s", "coherence90_hz", "channel"),
    ),
    "echoes": Kind(
        ("kind", "doppler_hz", "slope_hz_s"),
        ("kind", "doppler_hz", "duration_s"),
        ("freq_hz", "snr2500_db"),
    ),
}


def _column(name: str) -> Column:
    if name == "utc":
        return header.TIME._replace(names=["utc"])
    if name in ("beacon", "kind", "flags", "flaw", "stage", "channel"):
        return Column([name])
    if name in ("valid_fraction", "clip_fraction", "detected"):
        return Column([name], scales(**{"%": 0.01}), 0, 1)
    unit = name.rpartition("_")[2]
    if unit == "s":
        return Column([name], scales(s=1), -1e9 if name == "mean_delay_s" else 0, 1e9)
    limit = 1e3 if "db" in name else 1e13
    return Column([name], scales(**{unit: 1}), -limit, limit)


class LogFile(NamedTuple):
    path: Path
    kind: str
    stage: str
    day: date | None


@dataclass
class Selection:
    start: pd.Timestamp = field(default_factory=lambda: pd.Timestamp("1970"))
    end: pd.Timestamp = field(default_factory=lambda: pd.Timestamp("2200"))  # Not included.
    calls: list[str] = field(default_factory=list)  # None of them means all.
    min_valid: float = 0.9

    def covers(self, file: LogFile) -> bool:
        """A day's slack allows for a row that was written after midnight."""
        return file.day is None or self.start - 2 * DAY < pd.Timestamp(file.day) < self.end + DAY

    def wants(self, call: str) -> bool:
        return not self.calls or any(is_called(call, name) for name in self.calls)


def is_called(call: str, name: str) -> bool:
    """CALL names CALL@144412000 too."""
    return name.casefold() in (call.casefold(), call.casefold().rpartition("@")[0])


def _kind(path: Path) -> tuple[str, bool] | None:
    """The kind of log, and whether it has UTC."""
    for row, _ in header.candidates(read_text(path, 8192)):
        for name, kind in KINDS.items():
            found = [mark for mark in kind.marks if header.places(row.cells, _column(mark))]
            if len(found) >= min(2, len(kind.marks)):
                return name, bool(header.places(row.cells, _column("utc")))
    return None


def find(source: Path, others: Iterable[Path | None], reading: Reading) -> list[LogFile]:
    """The logs in a folder, or the one that `source` is. `others` are known not to be logs."""
    if not source.exists():
        raise InputError(f"{source}: there is no such folder")
    skipped = {path.resolve() for path in others if path}
    files = []
    for path in sorted(source.iterdir()) if source.is_dir() else [source]:
        visible = path.suffix.lower() == ".csv" and not path.name.startswith((".", "~$"))
        if not (visible or path == source) or not path.is_file() or path.resolve() in skipped:
            continue
        daily, found = _DAILY.fullmatch(path.stem), _kind(path)
        try:
            day = date.fromisoformat(daily[2]) if daily else None
        except ValueError:
            day = None
        if found and (found[1] or daily or path == source):
            files.append(LogFile(path, found[0], daily[1] if daily else path.stem, day))
        elif found:
            reading.notes.append(f"{path.name} is left out: its events have no utc column")
        elif daily:
            reading.notes.append(f"{path.name} is left out: it has no header of a known log")
    return files


def _flag_bits(cell: str) -> int:
    return sum(1 << FLAGS.index(word) for word in set(cell.casefold().split()) & set(FLAGS))


def read(file: LogFile, selection: Selection, reading: Reading) -> pd.DataFrame:
    """The selected rows, with the kind's columns and utc, stage, valid, flags and damaged."""
    kind = KINDS[file.kind]
    own = [*kind.required, *kind.optional]
    columns = {name: _column(name) for name in (*own, "utc", "valid_fraction", "flags", "flaw")}
    columns |= {name: _column(name) for name in ("stage", "clip_fraction")}
    table = read_table(file.path, columns, ["utc", *kind.required], reading, log=True)

    rows = pd.DataFrame({"utc": table.times("utc", file.day)})
    for name in own:
        if columns[name].units is None:
            rows[name] = table.text(name, str.casefold if name == "kind" else str)
        else:
            rows[name] = table.numbers(name).astype(float if name == "freq_hz" else np.float32)
    rows["stage"] = table.text("stage", lambda stage: stage or file.stage)
    flawless = (table.text("flaw") == "").astype(float)
    rows["valid"] = table.numbers("valid_fraction").fillna(flawless)
    rows["flags"] = table.text("flags", _flag_bits).astype(np.uint8)
    clipped = table.numbers("clip_fraction") > MOST_CLIPPED
    rows["damaged"] = (rows["valid"] < selection.min_valid) | (rows["valid"] == 0) | clipped

    if "detected" in rows:
        table.refuse("detected", ~rows["detected"].isin([0, 1]), "is neither 0 nor 1")
        rows["detected"] = rows["detected"] == 1
    if file.kind == "echoes":
        table.refuse("kind", ~rows["kind"].isin(ECHO_KINDS), f"is none of {', '.join(ECHO_KINDS)}")
    if file.kind == "beacon":
        table.refuse("beacon", rows["beacon"] == "", "is empty")
    if file.kind == "doppler":
        table.refuse_lost_seconds("utc", rows, ["beacon", "stage"])

    wanted = rows["utc"].between(selection.start, selection.end, inclusive="left")
    if "beacon" in rows and selection.calls:
        wanted &= rows["beacon"].isin(list(filter(selection.wants, rows["beacon"].unique())))
    return rows[wanted]


def read_all(
    files: Iterable[LogFile], kind: str, selection: Selection, reading: Reading
) -> list[pd.DataFrame]:
    chosen = (file for file in files if file.kind == kind and selection.covers(file))
    return [rows for file in chosen if len(rows := read(file, selection, reading))]


def one_a_cycle(rows: pd.DataFrame) -> pd.DataFrame:
    """Sorts and indexes by UTC, and keeps the more valid of two rows for one cycle.

    It adds cycle_s, the usual spacing on the row's day.
    """
    rows = rows.sort_values("utc", kind="stable", ignore_index=True)
    step = rows["utc"].diff().dt.total_seconds()
    day = rows["utc"].dt.floor("D")
    apart = step.where(step > 1e-3)
    usual = apart.quantile(0.5, interpolation="lower") if apart.notna().any() else 60.0
    daily = apart.groupby(day)
    rows["cycle_s"] = daily.transform("median").where(daily.transform("count") >= 10, usual)
    repeat = step < rows["cycle_s"] / 10
    if repeat.any():
        rows = rows.loc[rows["valid"].groupby((~repeat).cumsum()).idxmax()]
    return rows.set_index("utc")


def series(frames: list[pd.DataFrame], by: str) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Gives a name, the value of `by` and the rows for each value and stage.

    Two stages may hear one call on different bands or antennas, so they are kept apart.
    """
    if not frames:
        return
    groups = pd.concat(frames, ignore_index=True).groupby([by, "stage"])
    stages = groups.size().groupby(level=0).size()
    for (value, stage), rows in groups:
        label = str(value)
        name = f"{label} ({stage})" if label and stages[label] > 1 else label or str(stage)
        yield name, label, one_a_cycle(rows.drop(columns=[by, "stage"]))
