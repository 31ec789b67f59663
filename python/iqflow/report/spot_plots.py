"""The figures of the spots."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..propagation import hf, sphere
from ..propagation.bands import BANDS
from . import links, regions, style, world
from .geometry import Site
from .spots import BAND_COUNT, Spots
from .style import BLUE, GREY, RED

MUF_DAYS = 30
_MOST_BANDS = 4
_LEAST_MUF_KM = 1200  # Nearer stations are often heard by scatter and sporadic E.
_HOURS = np.arange(25)


def _colours(spots: Spots) -> dict[int, Any]:
    shades = colormaps["turbo"](np.linspace(0.92, 0.06, len(spots.bands)))
    return dict(zip(spots.bands, shades, strict=True))


def _hour_axis(axes: Axes) -> None:
    axes.set(xlim=(0, 24), xticks=range(0, 25, 3))
    if axes.get_subplotspec().is_last_row():  # type: ignore[union-attr]
        axes.set_xlabel("Hour (UTC)")


def _observed_hours(spots: Spots) -> Any:
    """By hour of the day and band; NaN for none."""
    counts = spots.observed.reshape(-1, 24, BAND_COUNT).sum(0)
    return np.where(counts > 0, counts, np.nan)


def _rates(axes: Axes, edges: Any, rates: Any, norm: LogNorm) -> Any:
    """`rates` is by hour of the day, and NaN where that was not observed."""
    axes.grid(False)
    axes.set_facecolor("#cccccc")
    _hour_axis(axes)
    shown = np.where(rates == 0, 1e-9, rates.clip(norm.vmin))
    colours = colormaps["YlGnBu"].with_extremes(under="white")
    return axes.pcolormesh(_HOURS, edges, shown.T, norm=norm, cmap=colours, **style.SEAMLESS)


def _norm(rates: Any) -> LogNorm:
    some = rates[rates > 0]
    most = max(some.max(initial=0), 1)
    return LogNorm(np.clip(some.min(initial=most), most / 1000, most / 10), most)


def world_map(spots: Spots, home: Site | None) -> Figure:
    placed, hours = spots.rows["square"].to_numpy() >= 0, spots.hours
    last = int(hours[placed].max())
    time = spots.time_of(last)
    figure = Figure((style.WIDTH_IN, 4.4), layout="constrained")
    axes = figure.subplots()
    axes.set_title(f"Stations heard from {time:%Y-%m-%d %H:%M} UTC for an hour")
    world.night(axes, time.day_of_year, time.hour + 0.5)
    world.frame(axes, home)
    squares = np.flatnonzero(np.bincount(spots.rows["square"][placed]))
    ever: Any = {"color": "#6b6b6b", "linewidths": 0, "rasterized": len(squares) > 3000}
    area = np.clip(2000 / len(squares), 2, 12)
    axes.scatter(*regions.square_degrees(squares)[::-1], area, **ever, label="At other times")
    latest = spots.rows[placed & (hours == last)]
    for rank, (number, colour) in enumerate(_colours(spots).items()):
        own = np.unique(latest["square"][latest["band"] == number])
        size = 30 - 24 * rank / len(spots.bands)  # So that a higher band shows within a lower.
        if len(own):
            dots: Any = {"color": colour, "linewidths": 0, "zorder": 4, "label": BANDS[number].name}
            axes.scatter(*regions.square_degrees(own)[::-1], size, **dots)
    style.legend(
        figure,
        Patch(color="#b9bec9", label="Grey line"),
        Patch(color="#dfe3ec", label="Night"),
        columns=8,
    )
    return figure


def band_by_hour(spots: Spots) -> Figure:
    cells = spots.hours % 24 * BAND_COUNT + spots.rows["band"].to_numpy(np.uint32)
    counts = np.bincount(cells, minlength=24 * BAND_COUNT).reshape(24, -1)
    rates = (counts / _observed_hours(spots))[:, spots.bands]
    figure, (axes,) = style.panels("Spots by band and hour", 0.5 + 0.17 * len(spots.bands))
    mesh = _rates(axes, np.arange(len(spots.bands) + 1) - 0.5, rates, _norm(rates))
    axes.set_yticks(range(len(spots.bands)), [BANDS[number].name for number in spots.bands])
    style.log_ticks(figure.colorbar(mesh, label="Spots an hour", pad=0.02, aspect=12).ax.yaxis)
    return figure


def paths_by_hour(spots: Spots, home: Site) -> Figure:
    paths, placed = links.square_paths(home), spots.rows["square"].to_numpy() >= 0
    counts = np.bincount(spots.rows["band"][placed], minlength=BAND_COUNT)
    busiest = sorted(number for number in np.argsort(-counts)[:_MOST_BANDS] if counts[number])
    scales = [
        ("Distance (1000 km)", np.linspace(0, 20.02, 27), paths.km / 1e3, range(0, 21, 5)),
        ("Bearing (°)", np.arange(0, 361, 15), paths.bearing, range(0, 361, 90)),
    ]
    hours, observed, rates = spots.hours % 24, _observed_hours(spots), []
    for number in busiest:
        own = placed & (spots.rows["band"].to_numpy() == number)
        cells = hours[own] * regions.SQUARES + spots.rows["square"].to_numpy()[own]
        by_square = np.bincount(cells, minlength=24 * regions.SQUARES).reshape(24, -1)
        for _, edges, values, _ in scales:
            found = [np.histogram(values, edges, weights=row)[0] for row in by_square]
            rates.append(np.array(found) / observed[:, number, None])
    figure = Figure((style.WIDTH_IN, 0.6 + 1.45 * len(busiest)), layout="constrained")
    grid = figure.subplots(len(busiest), 2, sharex=True, squeeze=False)
    norm = _norm(np.concatenate(rates, 1))
    for i, axes in enumerate(grid.flat):
        label, edges, _, ticks = scales[i % 2]
        mesh = _rates(axes, edges, rates[i], norm)
        axes.set(title=BANDS[busiest[i // 2]].name, ylabel=label, yticks=ticks)
    bar = figure.colorbar(mesh, ax=grid, label="Spots an hour", pad=0.02, aspect=10 * len(busiest))
    style.log_ticks(bar.ax.yaxis)
    return figure


def noise(spots: Spots) -> Figure:
    figure = Figure((style.WIDTH_IN, 3.1), layout="constrained")
    history, by_hour = figure.subplots(1, 2, sharey=True, width_ratios=[1.8, 1])
    times = pd.date_range(spots.time_of(0), periods=len(spots.noise), freq="h")
    levels = pd.DataFrame(spots.noise, times).dropna(how="all")
    step = pd.Timedelta(
        hours=1 if levels.index[-1] - levels.index[0] < pd.Timedelta(days=14) else 24
    )
    for number, colour in _colours(spots).items():
        own = levels[number].resample(step).median().shift(freq=step / 2)
        style.trace(history, own, step.total_seconds(), colour, BANDS[number].name)
        usual = (
            levels[number].groupby(pd.DatetimeIndex(levels.index).hour).median().reindex(range(24))
        )
        by_hour.plot(_HOURS[:-1] + 0.5, usual, ".-", color=colour, markersize=2)
    history.set(title=f"Noise: medians of {style.duration(step)}", ylabel="Noise (dBFS/Hz)")
    style.time_axis(history, levels.index[0], levels.index[-1] + pd.Timedelta(hours=1))
    by_hour.set_title("By hour")
    _hour_axis(by_hour)
    style.legend(figure, columns=5)
    return figure


def highest_bands(spots: Spots, home: Site, ssn: float | None) -> Figure | None:
    """For the regions that were heard most, of the last days."""
    end = np.flatnonzero(spots.observed.any(1))[-1] // 24 * 24 + 24
    first = max(end - 24 * MUF_DAYS, 0)
    mhz = np.array([band.mhz if 1.6 < band.mhz < 60 else 0 for band in BANDS])
    highest = ((links.heard_regions(spots, home)[first:end] > 0) * mhz[:, None]).max(1)
    ceiling = (spots.observed[first:end] * mhz).max(1)
    highest[ceiling == 0] = np.nan
    paths = sphere.paths(sphere.point(*home[1:]), regions.PLACES)
    is_far = [
        paths.km[i == regions.REGION_OF_PLACE].min() > _LEAST_MUF_KM
        for i in range(highest.shape[1])
    ]
    heard = (highest > 0).sum(0) * is_far
    chosen = sorted(i for i in np.argsort(-heard)[:6] if heard[i])
    if not chosen or (spots.observed[first:end].any(0) * mhz > 0).sum() < 3:
        return None

    month = spots.time_of(int(first + end) // 2).to_period("M")
    muf = hf.sky(paths, month.month, _HOURS[:, None], links.old_ssn(month, ssn)).muf
    shape = -(-len(chosen) // 3), min(len(chosen), 3)
    figure = Figure((style.WIDTH_IN, 1 + 1.7 * shape[0]), layout="constrained")
    grid = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False)
    for axes, region in zip(grid.flat, chosen, strict=False):
        by_day = pd.DataFrame(highest[:, region].reshape(-1, 24))
        low, middle, high = (by_day.quantile(q, interpolation="nearest") for q in (0.1, 0.5, 0.9))
        axes.stairs(
            high, _HOURS, baseline=low, fill=True, color=BLUE, alpha=0.2, label="On 8 days of 10"
        )
        axes.stairs(
            middle, _HOURS, baseline=None, color=BLUE, lw=1.2, label="Highest band heard, median"
        )
        axes.plot(
            _HOURS,
            muf[:, region == regions.REGION_OF_PLACE].max(1),
            color=RED,
            lw=1.2,
            label="Model's MUF",
        )
        axes.axhline(ceiling.max(), color=GREY, linestyle="--", label="Highest band observed")
        axes.set(
            title=list(regions.REGIONS)[region],
            ylabel="MHz" * axes.get_subplotspec().is_first_col(),
        )
        _hour_axis(axes)
        axes.set_xticks(range(0, 25, 6))
    for axes in grid.flat[len(chosen) :]:
        axes.remove()
    grid[0, 0].set_ylim(0, None)
    style.legend(figure)
    return figure
