"""The figures of one beacon."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from . import censored, style
from .beacons import Beacon
from .forecast import HOUR, Forecast
from .logs import DAY
from .model import LABELS, Comparison
from .openings import Openings
from .style import BLUE, GREEN, GREY, ORANGE, PALE, RED


def _coverage(axes: Axes, beacon: Beacon) -> None:
    """The share of the time that rows of each sort fill. What is left white has no rows."""
    rows = beacon.rows
    cycles = (style.end_of(rows) - rows.index[0]) / beacon.cycle
    step = pd.Timedelta(seconds=rows["cycle_s"].max()) * int(np.ceil(cycles / 400))
    sorts = {
        "Detected": (np.isfinite(beacon.snr["low"]), BLUE),
        "Not detected": (np.isinf(beacon.snr["low"]), ORANGE),
        "Damaged": (rows["damaged"], "black"),
    }
    below: Any = 0
    for label, (chosen, colour) in sorts.items():
        if chosen.any():
            seconds = (rows["cycle_s"] * chosen).resample(step, origin="start").sum()
            edges = np.repeat(style.days([*seconds.index, seconds.index[-1] + step]), 2)[1:-1]
            above = below + np.repeat(100 * seconds.to_numpy() / step.total_seconds(), 2)
            axes.fill_between(edges, below, above, color=colour, linewidth=0, label=label)
            below = above
    axes.set(ylim=(0, 100), yticks=[0, 100], ylabel="Rows (%)")


def levels(beacon: Beacon) -> Figure:
    figure, (level, noise, snr, cover) = style.panels(
        f"{beacon.name}: level and noise", 1.4, 1.0, 1.4, 0.35
    )
    limit = beacon.snr["low"] == -np.inf
    style.history(level, beacon.level["high"], beacon.rows, BLUE, limit)
    style.history(noise, beacon.rows["noise"], beacon.rows, GREY)
    style.history(snr, beacon.snr["high"], beacon.rows, BLUE, limit)
    level.set_ylabel(f"Level ({beacon.unit})")
    noise.set_ylabel(f"Noise ({beacon.unit}/Hz)")
    snr.set_ylabel("SNR2500 (dB)")
    _coverage(cover, beacon)
    style.time_axis(cover, beacon.rows.index[0], style.end_of(beacon.rows))
    figure.align_ylabels()
    style.legend(figure)
    return figure


def day_map(beacon: Beacon) -> Figure:
    hourly = censored.medians(beacon.level, beacon.rows["cycle_s"], HOUR)
    first = hourly.index[0].floor("D")
    count = (hourly.index[-1] - first).days + 1
    low, high = (style.day_by_hour(hourly[side], first, count) for side in ("low", "high"))
    figure, (axes,) = style.panels(f"{beacon.name}: median level by day and hour", 2.1)
    edges = style.days(first) + np.arange(count + 1), np.arange(25)
    limit = np.isinf(low)
    if np.isfinite(low).any():
        mesh = axes.pcolormesh(*edges, np.where(limit, np.nan, high), rasterized=count > 62)
        figure.colorbar(mesh, label=f"Level ({beacon.unit})", pad=0.02)
    grey = ListedColormap(["#bbbbbb"])
    axes.pcolormesh(*edges, np.where(limit, 1, np.nan), cmap=grey, rasterized=count > 62)
    if np.isnan(low).all():
        axes.text(0.5, 0.5, "No hour is half observed", ha="center", transform=axes.transAxes)
    style.hour_axis(axes)
    style.time_axis(axes, first, first + count * DAY)
    if count < 8:
        names = [f"{first + day * DAY:%d %b}" for day in range(count)]
        axes.set_xticks(edges[0][:-1] + 0.5, names)
    style.legend(
        figure,
        Patch(color="#bbbbbb", label="Mostly not detected"),
        Patch(facecolor="white", edgecolor=GREY, label="Observed for under half the hour"),
    )
    return figure


def exceedance(beacon: Beacon, predicted: "pd.Series[Any] | None" = None) -> Figure:
    figure = Figure((style.WIDTH_IN, 2.9), layout="constrained")
    left, right = figure.subplots(1, 2, sharey=True)
    left.set_title(f"{beacon.name}: exceedance")
    right.set_title(f"{beacon.rows.index[0]:%Y-%m-%d} to {beacon.rows.index[-1]:%Y-%m-%d} UTC")
    for axes, values, label in (
        (left, beacon.level, f"Level ({beacon.unit})"),
        (right, beacon.snr, "SNR2500 (dB)"),
    ):
        grid = np.linspace(values["high"].min() - 1, values["high"].max() + 1, 600)
        least, most = censored.exceedance(values, grid)
        axes.plot(grid, np.where(least > 0, least, np.nan), color=BLUE, lw=1.2, label="Measured")
        if (most > least).any():
            band: Any = {"color": ORANGE, "alpha": 0.5, "linewidth": 0}
            axes.fill_between(grid, least, most, **band, label="Possible, under the upper limits")
        axes.set(xlabel=label, xlim=(grid[0], grid[-1]))
        axes.locator_params("x", nbins=7, integer=True)
    if predicted is not None:
        left.plot(
            predicted.to_numpy(), predicted.index, color=RED, lw=1.2, label="Predicted by ITM"
        )
        low, high = left.get_xlim()
        left.set_xlim(min(low, predicted.min() - 1), max(high, predicted.max() + 1))
    left.set(yscale="log", ylabel="Time at or above (%)")
    left.set_ylim(min(max(100 / beacon.usable, 0.01), 1), 120)
    style.log_ticks(left.yaxis)
    style.legend(figure)
    return figure


def openings(beacon: Beacon, found: Openings, threshold_db: float) -> Figure:
    figure, (axes,) = style.panels(f"{beacon.name}: level over its trailing 30-day median", 1.7)
    excess = found.excess.assign(cycle_s=found.step.total_seconds()).shift(freq=found.step / 2)
    style.history(axes, excess["db"], excess, BLUE, excess["limit"])
    axes.axhline(0, color=GREY)
    axes.axhline(threshold_db, color=RED, linestyle="--", label=f"Threshold, {threshold_db:g} dB")
    if found.found:
        spans = [(style.days(o.start), (o.end - o.start) / DAY) for o in found.found]
        shade: Any = {"color": GREEN, "alpha": 0.2, "linewidth": 0.3, "zorder": 0.8}
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), **shade)
        peaks = style.days([o.peak_time + found.step / 2 for o in found.found])
        heights = [o.peak_db for o in found.found]
        axes.plot(peaks, heights, "o", color=GREEN, markersize=3, label="An opening's peak")
    axes.set_ylabel("Over the median (dB)")
    style.time_axis(axes, beacon.rows.index[0], style.end_of(beacon.rows))
    style.legend(figure)
    return figure


def forecast(beacon: Beacon, made: Forecast) -> Figure:
    figure = Figure((style.WIDTH_IN, 2.7), layout="constrained")
    ahead, skill = figure.subplots(1, 2, width_ratios=[2.4, 1])
    table, past = made.table, made.hourly.iloc[-48:].shift(freq=HOUR / 2)
    limit = np.isinf(past["low"])
    style.trace(ahead, past["high"].mask(limit), 3600, BLUE, "Hourly median")
    style.limits(ahead, past["high"][limit])
    x = style.days(table["utc"] + HOUR / 2)
    ahead.errorbar(x, table["level"], table["rms"], fmt="o", color=RED, markersize=3)
    ahead.plot(x, np.full(len(x), past["high"].iloc[-1]), "--", color=GREY)
    ahead.set(title=f"{beacon.name}: forecast ± rms error", ylabel=f"Level ({beacon.unit})")
    style.time_axis(ahead, past.index[0] - HOUR / 2, table["utc"].iloc[-1] + 2 * HOUR)
    skill.plot(table["rms"], "o-", color=RED, markersize=3, label="Forecast")
    skill.plot(table["persistence_rms"], "s--", color=GREY, markersize=3, label="Persistence")
    skill.set(title="Out of sample", xlabel="Lead (h)", ylabel="Rms error (dB)", xticks=table.index)
    skill.set_ylim(0, 1.15 * max(table["rms"].max(), table["persistence_rms"].max(), 0.1))
    style.legend(figure)
    return figure


def comparison(beacon: Beacon, made: Comparison) -> Figure:
    figure, (both, error) = style.panels(f"{beacon.name}: model and measurement", 1.6, 1.0)
    periods, step_s = made.periods.shift(freq=made.step / 2), made.step.total_seconds()
    exact = periods["measured"].mask(periods["limit"])
    shifted = ", shifted to the model's mean" if made.relative else ""
    style.trace(both, exact, step_s, BLUE, f"Measured median{shifted}")
    style.trace(both, periods["predicted"], step_s, RED, "Model")
    style.limits(both, periods["measured"][periods["limit"]].dropna(), "Not detected: limit")
    both.set_ylabel(LABELS[made.quantity])
    both.yaxis.set_inverted(made.quantity == "loss")  # A stronger signal is always higher.
    error.axhline(0, color=PALE)
    style.trace(error, periods["predicted"] - exact, step_s, GREY)
    error.set_ylabel("Error (dB)")
    style.time_axis(error, made.periods.index[0], made.periods.index[-1] + made.step)
    figure.align_ylabels()
    style.legend(figure)
    return figure
