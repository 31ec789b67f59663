"""What all figures share: their look, UTC axes, and lines that stop at gaps."""

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import dates, font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7"
GREY, PALE = "#666666", "#dddddd"
WIDTH_IN = 7.2  # Two columns of a journal.
MOST_POINTS = 1600
SEAMLESS: Any = {
    "edgecolors": "face",
    "linewidth": 0.3,
}  # A PDF otherwise shows a mesh's cells apart.

# For the letters of a beacon's name that Matplotlib's own font lacks.
_MORE_FONTS = ("Noto Sans", "Noto Sans CJK JP", "Droid Sans Fallback")

SETTINGS: Any = {
    **{key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"},
    "font.family": ["DejaVu Sans", *sorted({*_MORE_FONTS} & {*font_manager.get_font_names()})],
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "grid.linewidth": 0.5,
    "lines.linewidth": 0.8,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handletextpad": 0.5,
    "text.parse_math": False,  # A name may hold a dollar sign.
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    "timezone": "UTC",
}


def panels(title: str, *heights_in: float) -> tuple[Figure, list[Axes]]:
    """One above another, on one x axis."""
    figure = Figure((WIDTH_IN, sum(heights_in) + 0.9), layout="constrained")
    grid = figure.subplots(len(heights_in), sharex=True, squeeze=False, height_ratios=heights_in)
    grid[0, 0].set_title(title)
    return figure, list(grid[:, 0])


def legend(figure: Figure, *handles: Any, columns: int = 4) -> None:
    """Below the figure, with each label once."""
    found = {handle.get_label(): handle for handle in handles}
    for axes in figure.axes:
        found |= {label: h for h, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    if found:
        columns = len(found) if len(found) <= columns + 1 else columns
        figure.legend(found.values(), found, loc="outside lower center", ncols=columns)


def days(times: Any) -> Any:
    """Matplotlib's numbers for times."""
    return (np.asarray(times, "datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def time_axis(axes: Axes, start: pd.Timestamp, end: pd.Timestamp) -> None:
    span = end - start
    locator = dates.AutoDateLocator(minticks=5, maxticks=10)  # type: ignore[no-untyped-call]
    formats = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%H:%M:%S"]
    firsts = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M:%S"]
    if span < pd.Timedelta(seconds=10):
        formats[-1] = firsts[-1] = "%H:%M:%S.%f"
        locator = dates.AutoDateLocator(minticks=2, maxticks=5)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(
        dates.ConciseDateFormatter(  # type: ignore[no-untyped-call]
            locator, formats=formats, zero_formats=firsts, show_offset=False
        )
    )
    axes.set_xlim(days(start), days(end))
    first, last = f"{start:%Y-%m-%d}", f"{end - span / 1e6:%Y-%m-%d}"
    axes.set_xlabel(f"UTC, {first}" + (f" to {last}" if last != first else ""))


def log_ticks(axis: Any) -> None:
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter(ticker.NullFormatter())


def duration(span: pd.Timedelta) -> str:
    seconds = span.total_seconds()
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size and (seconds % size == 0 or seconds >= 2 * size):
            return f"{round(seconds / size, 1):g} {unit}"
    return f"{seconds:.3g} s"


def coarse_step(rows: pd.DataFrame) -> pd.Timedelta | None:
    """The step for medians, if there are more rows than a figure can show."""
    if len(rows) <= MOST_POINTS:
        return None
    least = max(
        (rows.index[-1] - rows.index[0]) / MOST_POINTS,
        pd.Timedelta(seconds=2 * rows["cycle_s"].max()),
    )
    steps = map(pd.Timedelta, ["2s", "10s", "1min", "5min", "10min", "30min", "1h", "3h"])
    return next((step for step in steps if step >= least), least.ceil("D"))


def dots(axes: Axes, x: Any, y: Any, colour: str) -> None:
    if len(x):  # They are not clipped, or one at the very start would be lost behind the axis.
        axes.plot(x, y, ".", color=colour, markersize=3, clip_on=False, in_layout=False)


def trace(axes: Axes, values: "pd.Series[Any]", step_s: Any, colour: str, label: str = "") -> None:
    """A line that stops at NaN and where a row is missing. A value on its own is a dot."""
    x, y = days(values.index), values.to_numpy(float)
    longest = np.broadcast_to(np.asarray(step_s) * 1.5 / 86400, x.shape)[1:]
    gaps = np.flatnonzero(np.diff(x) > longest) + 1
    x, y = np.insert(x, gaps, x[gaps]), np.insert(y, gaps, np.nan)
    known = np.pad(np.isfinite(y), 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]
    if known.any():
        axes.plot(x, y, color=colour, label=label)
        dots(axes, x[alone], y[alone], colour)


def limits(axes: Axes, values: "pd.Series[Any]", label: str = "Upper limit") -> None:
    if len(values):
        style: Any = {"color": ORANGE, "markersize": 3, "markeredgewidth": 0, "label": label}
        axes.plot(days(values.index), values.to_numpy(), "v", **style)


def history(
    axes: Axes,
    values: "pd.Series[Any]",
    rows: pd.DataFrame,
    colour: str,
    limit: "pd.Series[Any] | None" = None,
) -> None:
    """Every row if they are few, or else medians over a band from the least to the greatest.

    Where `limit` is true the value is an upper limit, and so is a median that falls among those.
    """
    values = values.astype(float)
    limit = pd.Series(False, values.index) if limit is None else limit
    step = coarse_step(rows)
    if step is None:
        trace(axes, values.mask(limit), rows["cycle_s"], colour)
        limits(axes, values[limit], "Not detected: upper limit")
        return
    middle = values.resample(step).median()
    usable_s = rows["cycle_s"].where(values.notna()).resample(step).sum()
    thin = usable_s.to_numpy() < step.total_seconds() / 2
    middle.index += step / 2
    hidden = np.isinf(values.mask(limit, -np.inf).resample(step).median().to_numpy())
    seen = values.mask(limit).resample(step)
    edges = days(pd.date_range(middle.index[0] - step / 2, periods=len(middle) + 1, freq=step))
    least, greatest = (np.repeat(side.to_numpy(), 2) for side in (seen.min(), seen.max()))
    axes.fill_between(np.repeat(edges, 2)[1:-1], least, greatest, color=colour, alpha=0.25, lw=0)
    trace(axes, middle.mask(hidden | thin), step.total_seconds(), colour)
    sparse = middle[thin & ~hidden].dropna()
    dots(axes, days(sparse.index), sparse, colour)
    limits(axes, middle[hidden], "Not detected: upper limit")


def history_caption(rows: pd.DataFrame) -> str:
    step = coarse_step(rows)
    if step is None:
        return "Lines join single rows, and stop at missing or damaged ones."
    return (
        f"Lines join medians of {duration(step)}, and stop where under half of that is usable. "
        "Bands run from the least measured value to the greatest."
    )


def end_of(rows: pd.DataFrame) -> pd.Timestamp:
    return pd.Timestamp(rows.index[-1]) + pd.Timedelta(seconds=rows["cycle_s"].iloc[-1])


def day_by_hour(hourly: "pd.Series[Any]", first: pd.Timestamp, count: int) -> Any:
    """24 rows of `count` days, with NaN for the hours that are not given."""
    hours = pd.date_range(first, periods=24 * count, freq="h")
    return hourly.astype(float).reindex(hours).to_numpy().reshape(count, 24).T


def hour_axis(axes: Axes) -> None:
    axes.set(ylim=(24, 0), yticks=range(0, 25, 3), ylabel="Hour (UTC)")
    axes.grid(False)
