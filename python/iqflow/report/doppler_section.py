"""A Dopplergram for each day."""

import dataclasses
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..tables.table import Reading
from . import logs, style
from .logs import DAY
from .options import Options
from .page import Page, number

_MEASURED = ["shift_hz", "level_dbfs", "w50_hz"]
_MOST_BARS = 1500
_HOUR = pd.Timedelta(hours=1)


class Path(NamedTuple):
    name: str
    call: str
    rows: pd.DataFrame  # What is measured is NaN in rows that are damaged or not detected.


def _hertz(call: str) -> float:
    """A carrier with no name of its own is logged by its frequency."""
    return float(call) if re.fullmatch(r"\d{4,}(\.\d+)?", call) else np.inf


def _title(name: str, call: str) -> str:
    return name if np.isinf(_hertz(call)) else f"{_hertz(call) / 1e6:.12g} MHz{name[len(call) :]}"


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
            paths.append(Path(_title(name, call), call, rows))
    paths.sort(key=lambda path: _hertz(path.call))
    return paths, earlier or len(seen) > most_days


def _days(rows: pd.DataFrame) -> Iterator[tuple[pd.Timestamp, pd.DataFrame]]:
    for _, day in rows.groupby(pd.DatetimeIndex(rows.index).floor("D")):
        yield day.index[0].floor("D"), day


def _range(values: "pd.Series[float]", least: float) -> tuple[float, float]:
    """All but the wildest values, with a margin."""
    low, high = values.quantile(0.002, "lower"), values.quantile(0.998, "higher")
    margin = max(0.15 * (high - low), least)
    return low - margin, high + margin


def _hours_shown(rows: pd.DataFrame) -> pd.DatetimeIndex:
    """The ticks of the whole day, or of the hours that the rows cover if that is under half."""
    start, end = rows.index[0].floor("h"), style.end_of(rows).ceil("h")
    if end - start >= DAY / 2:
        return pd.date_range(start.floor("D"), periods=9, freq="3h")
    return pd.date_range(start, end, freq=_HOUR if end - start > 2 * _HOUR else _HOUR / 4)


def _shade_gaps(axes: Axes, rows: pd.DataFrame) -> None:
    """Between the first row and the last, where rows are damaged or missing for a minute."""
    usable = rows[~rows["damaged"]]
    starts = style.days(usable.index)
    ends = starts + usable["cycle_s"].to_numpy() / 86400
    is_gap = (starts[1:] - ends[:-1]) * 86400 > 59
    spans = zip(ends[:-1][is_gap], (starts[1:] - ends[:-1])[is_gap], strict=True)
    axes.broken_barh(
        list(spans), (0, 1), transform=axes.get_xaxis_transform(), color=style.PALE, linewidth=0
    )


def dopplergram(name: str, rows: pd.DataFrame, colours: tuple[float, float]) -> tuple[Figure, int]:
    """One day, and the number of its rows that lie off the scale."""
    day = rows.index[0].floor("D")
    figure, (shift, level, width) = style.panels(f"{name}, {day:%Y-%m-%d}", 2.0, 0.9, 0.9)
    seen = rows.dropna(subset=["shift_hz", "level_dbfs"])
    has_bars = len(rows) <= _MOST_BARS
    reach = (seen["w50_hz"].fillna(0) / 2) * has_bars
    low, high = _range(seen["shift_hz"], max(0.05, 1.5 * reach.median()))
    if has_bars:
        ends = seen["shift_hz"] - reach, seen["shift_hz"] + reach
        shift.vlines(style.days(seen.index), *ends, color=style.GREY, alpha=0.3, zorder=1)
    shown = seen[seen["shift_hz"].between(low, high)]
    # Rows that would cover each other become one dot, so that a day draws quickly.
    dots = pd.DataFrame({"x": style.days(shown.index), "y": shown["shift_hz"].to_numpy()})
    dots["level"] = shown["level_dbfs"].to_numpy()
    dots = dots.groupby(
        [pd.DatetimeIndex(shown.index).floor("min"), dots["y"] // ((high - low) / 250)]
    ).mean()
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
    for axes in (shift, level, width):
        _shade_gaps(axes, rows)
    ticks = _hours_shown(rows)
    style.time_axis(width, ticks[0], ticks[-1])
    labels = [f"{(tick - day) // _HOUR:02}:{tick:%M}" for tick in ticks]
    width.set_xticks(style.days(ticks), labels)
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
    heard = {path.name for path in sorted(paths, key=lambda p: -p.rows["shift_hz"].count())[:most]}
    for path in (path for path in paths if path.name in heard):
        page.heading(path.name)
        levels = path.rows["level_dbfs"]
        colours = levels.quantile(0.01) - 0.5, levels.quantile(0.99) + 0.5  # Alike on all days.
        for day, rows in _days(path.rows):
            if rows[["shift_hz", "level_dbfs"]].dropna().empty:
                page.text(f"{day:%Y-%m-%d}: no usable row has a detection.")
                continue
            figure, beyond = dopplergram(path.name, rows, colours)
            caption = "Grey times were not observed, and blank ones between had no detection. "
            caption += "Each bar is as long as its row's w50. " * (len(rows) <= _MOST_BARS)
            caption += f"{beyond:,} rows lie off the scale of shifts. " * (beyond > 0)
            caption += style.history_caption(rows)
            page.figure(f"{path.name} doppler {day:%Y-%m-%d}", figure, caption)
