"""Delay spread against time."""

import pandas as pd
from matplotlib.figure import Figure

from ..tables.table import Reading
from . import logs, style
from .page import Page, number

_QUANTITIES = {
    "delay_spread_s": "Rms delay spread",
    "mean_delay_s": "Mean delay",
    "coherence90_hz": "Coherence bandwidth, to 0.9",
}


def read(
    files: list[logs.LogFile], selection: logs.Selection, reading: Reading
) -> dict[str, pd.DataFrame]:
    frames = logs.read_all(files, "sound", selection, reading)
    found = {}
    for name, channel, rows in logs.series(frames, "channel"):
        rows.loc[rows["damaged"], list(_QUANTITIES)] = float("nan")
        found[f"channel {name}" if channel else name] = rows
    return found


def _scaled(rows: pd.DataFrame, key: str) -> tuple["pd.Series[float]", str]:
    typical = rows[key].abs().median()
    if key.endswith("_hz"):
        return (rows[key] / 1e3, "kHz") if typical >= 1e4 else (rows[key], "Hz")
    return (rows[key] * 1e3, "ms") if typical >= 3e-4 else (rows[key] * 1e6, "µs")


def plot(name: str, rows: pd.DataFrame) -> Figure:
    keys = [key for key in _QUANTITIES if rows[key].notna().any()]
    figure, panels = style.panels(f"Sounding: {name}", *[1.5, 1.0, 1.0][: len(keys)])
    for axes, key, colour in zip(panels, keys, (style.BLUE, style.GREY, style.GREEN), strict=False):
        values, unit = _scaled(rows, key)
        style.history(axes, values, rows, colour)
        axes.set_ylabel(f"{_QUANTITIES[key]} ({unit})".replace(" bandwidth, ", " bandwidth\n"))
    panels[0].set_ylim(0, 1.1 * panels[0].get_ylim()[1])
    style.time_axis(panels[-1], rows.index[0], style.end_of(rows))
    figure.align_ylabels()
    return figure


def add(page: Page, soundings: dict[str, pd.DataFrame]) -> None:
    if soundings:
        page.section("Sounding")
    for name, rows in soundings.items():
        spread, unit = _scaled(rows, "delay_spread_s")
        if spread.isna().all():
            page.text(f"No usable row of '{name}' has a delay spread.")
            continue
        low, middle, high = (number(spread.quantile(q), ".4g", unit) for q in (0.1, 0.5, 0.9))
        page.text(
            f"Over {spread.count():,} usable rows of '{name}', the median delay spread is "
            f"{middle}. Four fifths of them lie between {low} and {high}."
        )
        page.figure(f"sounding {name}", plot(name, rows), style.history_caption(rows))
