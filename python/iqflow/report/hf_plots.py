"""The figures of beacons on HF, where the question is when they are heard."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from ..propagation import bands
from . import ncdxf, style
from .beacons import Beacon
from .openings import Openings
from .style import BLUE, RED

_HOURS = np.arange(25)


def _open_percent(found: Openings) -> Any:
    """By hour of the day."""
    is_open = found.excess["open"].astype(float)
    return (
        100
        * is_open.groupby(pd.DatetimeIndex(is_open.index).hour).mean().reindex(range(24)).to_numpy()
    )


def by_hour(beacon: Beacon, found: Openings, model_chances: Any) -> Figure:
    figure, (axes,) = style.panels(f"{beacon.name}: when it is heard", 1.5)
    axes.stairs(_open_percent(found), _HOURS, fill=True, color=BLUE, alpha=0.6, label="Heard")
    if model_chances is not None:
        axes.plot(
            _HOURS[:-1] + 0.5, 100 * model_chances, color=RED, lw=1.2, label="The model alone"
        )
    axes.set(
        xlim=(0, 24),
        xticks=range(0, 25, 3),
        xlabel="Hour (UTC)",
        ylim=(0, 102),
        ylabel="Of the time (%)",
    )
    style.legend(figure)
    return figure


def ncdxf_chart(paths: Sequence[tuple[Beacon, Openings]]) -> Figure:
    """A panel for each beacon, with a row for each band. One band is a single panel."""
    calls = [
        call for call in ncdxf.LOCATORS if any(ncdxf.call_of(b.call) == call for b, _ in paths)
    ]
    shares = np.full((len(calls), len(ncdxf.BANDS_HZ), 24), np.nan)
    for beacon, found in paths:
        band = abs(np.array(ncdxf.BANDS_HZ) - beacon.hz).argmin()
        shares[calls.index(ncdxf.call_of(beacon.call)), band] = _open_percent(found)
    names = [bands.BANDS[bands.number_of(hz / 1e6)].name for hz in ncdxf.BANDS_HZ]
    heard = np.flatnonzero(np.isfinite(shares).any((0, 2)))
    panels, labels = dict(zip(calls, shares, strict=True)), names
    if len(heard) == 1:
        panels, labels = (
            {f"NCDXF beacons on {names[heard[0]]}": shares[::-1, heard[0]]},
            calls[::-1],
        )

    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    figure = Figure(
        (style.WIDTH_IN, 0.7 + rows * (0.35 + 0.15 * len(labels))), layout="constrained"
    )
    grid = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    colours = colormaps["Blues"].with_extremes(bad="#cccccc")
    for axes, (title, values) in zip(grid.flat, panels.items(), strict=False):
        mesh = axes.pcolormesh(
            _HOURS,
            np.arange(len(labels) + 1) - 0.5,
            values,
            vmin=0,
            vmax=100,
            cmap=colours,
            **style.SEAMLESS,
        )
        axes.set(title=title, xticks=range(0, 25, 3 if columns == 1 else 6))
        axes.set_yticks(range(len(labels)), labels)
        axes.grid(False)
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    figure.supxlabel("Hour (UTC)", fontsize=8)
    figure.colorbar(mesh, ax=figure.axes, label="Heard (% of the time)", pad=0.02, aspect=30)
    return figure
