"""A Dopplergram for each day."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from . import logs, style
from .logs import DAY
from .options import Options
from .page import Page, number
from .table import Reading

_MEASURED = ["shift_hz", "level_dbfs", "w50_hz"]


class Path(NamedTuple):
    name: str
    call: str
    rows: pd.DataFrame  # What is measured is NaN in rows that are damaged or not detected.


def read(
    files: list[logs.LogFile], selection: logs.Selection, most_days: int, reading: Reading
) -> tuple[list[Path], bool]:
    """The latest days, and whether there are files before them. Those are not read."""
    chosen = [file for file in files if file.kind == "doppler" and selection.covers(file)]
    chosen.sort(key=lambda file: str(file.day or "9"), reverse=True)
    frames, seen, earlier = [], set[pd.Timestamp](), False
    for file in chosen:
        if len(seen) >= most_days:
            selection = dataclasses.replace(selection, start=sorted(seen)[-most_days])
        if len(seen) >= most_days and file.day and pd.Timestamp(file.day) < selection.start:
            earlier = True
            break
        if len(rows := logs.read(file, selection, reading)):
            frames.append(rows)
            seen.update(rows["utc"].dt.floor("D").unique())
    paths = []
    for name, call, rows in logs.series(frames, "beacon"):
        rows = rows[rows.index >= sorted(seen)[-most_days:][0]].copy()
        rows.loc[rows["damaged"] | ~rows["detected"], _MEASURED] = np.nan
        if len(rows):
            paths.append(Path(name, call, rows))
    return paths, earlier or len(seen) > most_days


def _days(rows: pd.DataFrame) -> Iterator[tuple[pd.Timestamp, pd.DataFrame]]:
    for _, day in rows.groupby(pd.DatetimeIndex(rows.index).floor("D")):
        yield day.index[0].floor("D"), day


def _range(values: "pd.Series[float]", least: float) -> tuple[float, float]:
    """All but the wildest values, with a margin."""
    low, high = values.quantile(0.002, "lower"), values.quantile(0.998, "higher")
    margin = max(0.15 * (high - low), least)
    return low - margin, high + margin


def dopplergram(name: str, rows: pd.DataFrame, colours: tuple[float, float]) -> tuple[Figure, int]:
    """One day, and the number of its rows that lie off the scale."""
    day = rows.index[0].floor("D")
    figure, (shift, level, width) = style.panels(f"{name}, {day:%Y-%m-%d}", 2.0, 0.9, 0.9)
    seen = rows.dropna(subset=["shift_hz", "level_dbfs"])
    low, high = _range(seen["shift_hz"], 0.05)
    shown = seen[seen["shift_hz"].between(low, high)]
    # Rows that would cover each other become one dot, so that a day draws quickly.
    dots = pd.DataFrame({"x": style.days(shown.index), "y": shown["shift_hz"].to_numpy()})
    dots["level"] = shown["level_dbfs"].to_numpy()
    dots = dots.groupby([dots["x"] // (1 / 1440), dots["y"] // ((high - low) / 250)]).mean()
    dots = dots.sort_values("level")
    size = 1.5 if len(dots) > 2000 else 6
    drawn = shift.scatter(dots["x"], dots["y"], size, dots["level"], linewidths=0, rasterized=True)
    drawn.set_clim(*colours)
    figure.colorbar(drawn, ax=shift, label="Level (dBFS)", pad=0.02)
    shift.set(ylim=(low, high), ylabel="Doppler shift (Hz)")
    style.history(level, rows["level_dbfs"], rows, style.BLUE)
    style.history(width, rows["w50_hz"], rows, style.GREEN)
    level.set_ylabel("Level (dBFS)")
    width.set_ylabel("w50 (Hz)")
    width.set_ylim(bottom=0)
    style.time_axis(width, day, day + DAY)
    width.set_xticks(style.days(day) + np.arange(9) / 8, [f"{3 * i:02}:00" for i in range(9)])
    figure.align_ylabels([shift, level, width])
    return figure, len(seen) - len(shown)


def _day_row(name: str, day: pd.Timestamp, rows: pd.DataFrame) -> list[str]:
    usable = rows[~rows["damaged"]]
    return [
        name,
        f"{day:%Y-%m-%d}",
        number(usable["cycle_s"].sum() / 3600),
        number(100 * usable["detected"].astype(float).mean()),
        *(number(rows["shift_hz"].quantile(share), "+.3f") for share in (0.01, 0.5, 0.99)),
        *(
            number(rows[key].quantile(0.5), f)
            for key, f in (("level_dbfs", ".1f"), ("w50_hz", ".3f"))
        ),
    ]


def add(page: Page, paths: list[Path], earlier: bool, options: Options) -> None:
    if not paths:
        return
    page.section("Doppler")
    titles = ["Beacon", "Day (UTC)", "Observed (h)", "Detected (%)", "Shift, 1 % (Hz)"]
    titles += ["Median shift (Hz)", "Shift, 99 % (Hz)", "Median level (dBFS)", "Median w50 (Hz)"]
    page.table(titles, (_day_row(path.name, *day) for path in paths for day in _days(path.rows)))
    page.text(
        "Shifts are from the nominal frequency, and w50 is the width that holds the middle half of "
        "the power. Both, and the level, are of the rows in which the carrier was detected."
    )
    if earlier:
        page.text(
            f"These are the latest {options.max_days} days. Choose others with --to, or raise "
            "--max-days."
        )
    most = max(options.max_beacons, len(options.beacon))
    if len(paths) > most:
        page.text(f"Figures follow for the {most} most heard. Choose others with --beacon.")
    for path in sorted(paths, key=lambda path: -path.rows["shift_hz"].count())[:most]:
        page.heading(path.name)
        levels = path.rows["level_dbfs"]
        colours = levels.quantile(0.01) - 0.5, levels.quantile(0.99) + 0.5  # Alike on all days.
        for day, rows in _days(path.rows):
            if rows[["shift_hz", "level_dbfs"]].dropna().empty:
                page.text(f"{day:%Y-%m-%d}: no usable row has a detection.")
                continue
            figure, beyond = dopplergram(path.name, rows, colours)
            caption = "Blank times were not observed, or had no detection. "
            caption += f"{beyond:,} rows lie off the scale of shifts. " * (beyond > 0)
            caption += style.history_caption(rows)
            page.figure(f"{path.name} doppler {day:%Y-%m-%d}", figure, caption)
