"""Meteor counts, and the kinds and durations of echoes."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..tables.table import Reading
from . import logs, rmob, style
from .page import Page, number

WHOLE_HOUR_S = 3540
_COLOURS = (style.BLUE, style.RED, style.GREEN, style.GREY)


def read(files: list[logs.LogFile], selection: logs.Selection, reading: Reading) -> pd.DataFrame:
    frames = logs.read_all(files, "echoes", selection, reading)
    if not frames:
        return pd.DataFrame()
    # An event may be both in a daily log and in a file of events.
    same = ["utc", "stage", "kind", "doppler_hz"]
    rows = (
        pd.concat(frames, ignore_index=True).sort_values("valid").drop_duplicates(same, keep="last")
    )
    return rows.sort_values("utc", ignore_index=True)


def colorgramme(counts: pd.DataFrame) -> Figure:
    """One month."""
    first = counts.index[0].floor("D").replace(day=1)
    length = first.days_in_month
    figure, (axes,) = style.panels(f"Meteor echoes, {first:%B %Y}", 2.6)
    edges = np.arange(length + 1) + 0.5, np.arange(25)
    grid = style.day_by_hour(counts["count"], first, length)
    mesh = axes.pcolormesh(*edges, grid, cmap="turbo", edgecolors="white", linewidth=0.3)
    mesh.set_clim(0, max(counts["count"].max(), 1))
    figure.colorbar(mesh, label="Echoes in the hour", pad=0.02, ticks=MaxNLocator(integer=True))
    partial = pd.DatetimeIndex(counts.index[counts["observed_s"] < WHOLE_HOUR_S])
    if len(partial):
        dots = partial.day, partial.hour + 0.5
        axes.scatter(*dots, 9, "white", edgecolors="black", lw=0.5, label="Partly observed")
    style.hour_axis(axes)
    axes.set(facecolor=style.PALE, xlabel="Day (UTC)", xticks=range(1, length + 1, 2))
    style.legend(figure, Patch(color=style.PALE, label="Not observed"))
    return figure


def kinds(echoes: pd.DataFrame) -> Figure:
    figure = Figure((style.WIDTH_IN, 2.7), layout="constrained")
    bars, spread = figure.subplots(1, 2, width_ratios=[1, 2])
    counts = [int((echoes["kind"] == kind).sum()) for kind in logs.ECHO_KINDS]
    drawn = bars.barh(logs.ECHO_KINDS, counts, color=_COLOURS)
    bars.bar_label(drawn, [f"{count:,}" for count in counts], padding=2)
    bars.set(title="Kinds of echo", xlabel="Rows", xlim=(0, 1.35 * max(counts)))
    bars.xaxis.set_major_locator(MaxNLocator(3, integer=True))
    bars.invert_yaxis()
    bars.grid(False)
    timed = echoes[echoes["duration_s"] > 0]
    decades = np.log10(timed["duration_s"].to_numpy(float) if len(timed) else [1.0])
    edges = 10 ** np.arange(np.floor(decades.min()), np.floor(decades.max()) + 1.01, 0.125)
    most = 1
    for kind, colour in zip(logs.ECHO_KINDS, _COLOURS, strict=True):
        heights = np.histogram(timed["duration_s"][timed["kind"] == kind], edges)[0]
        most = max(most, int(heights.max()))
        if heights.any():
            spread.stairs(heights, edges, color=colour, linewidth=1.2, label=kind)
    spread.set(
        xlim=(edges[0], edges[-1]), ylim=(0.7, max(2 * most, 10)), xscale="log", yscale="log"
    )
    span = f"{echoes['utc'].min():%Y-%m-%d} to {echoes['utc'].max():%Y-%m-%d} UTC"
    spread.set(title=f"Durations, {span}", xlabel="Duration (s)", ylabel="Rows")
    style.log_ticks(spread.xaxis)
    style.log_ticks(spread.yaxis)
    style.legend(figure)
    return figure


def _kind_row(kind: str, rows: pd.DataFrame) -> list[str]:
    seconds = rows["duration_s"]
    return [
        kind,
        f"{len(rows):,}",
        f"{rows['damaged'].sum():,}",
        *(number(value, ",.2f") for value in (seconds.quantile(0.5), seconds.max())),
        number(rows["snr2500_db"].quantile(0.5)),
    ]


def add(page: Page, echoes: pd.DataFrame, counts: pd.DataFrame | None) -> None:
    if echoes.empty and counts is None:
        return
    page.section("Echoes")
    months = {} if counts is None else dict(list(counts.groupby(lambda utc: f"{utc:%Y-%m}")))
    guessed = {}
    if len(echoes):
        guessed = dict(list(rmob.from_echoes(echoes).groupby(lambda utc: f"{utc:%Y-%m}")))
    for month in sorted(months | guessed, key=str):
        hours = (guessed | months)[month]
        caption = (
            f"{hours['count'].sum():,.0f} meteor echoes in {len(hours):,} observed hours. "
            + (
                "Counts are as logged, and are not scaled up for a part of an hour."
                if month in months
                else "There is no RMOB file, so an hour without any echo is shown as not observed."
            )
        )
        page.figure(f"colorgramme {month}", colorgramme(hours), caption)
    if len(echoes):
        page.heading("Kinds and durations")
        caption = (
            "An aircraft gives a row about every 8 s, so its rows are not a count of aircraft."
        )
        page.figure("echo kinds", kinds(echoes), caption)
        page.table(
            [
                "Kind",
                "Rows",
                "Damaged",
                "Median duration (s)",
                "Longest (s)",
                "Median SNR2500 (dB)",
            ],
            (_kind_row(kind, echoes[echoes["kind"] == kind]) for kind in logs.ECHO_KINDS),
        )
