"""The world as one place reaches it on HF, at one hour."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from ..propagation import hf, ionosphere, sphere
from ..report import style, world
from ..report.page import Page
from .grid import as_rows
from .options import Options

_STEP = 2  # Degrees.
_NORTH, _EAST = np.mgrid[-90 : 90 + _STEP : _STEP, -180 : 180 + _STEP : _STEP]


def _maps(
    options: Options,
    hour: float,
    maps: dict[str, Any],
    label: str,
    levels: Any,
    colours: str,
    lines: tuple[int, ...] = (),
) -> Figure:
    columns = min(len(maps), 2)
    rows = -(-len(maps) // columns)
    figure = Figure((style.WIDTH_IN, 0.8 + rows * (0.25 + 3.5 / columns)), layout="constrained")
    figure.suptitle(
        f"From {options.start.name}, {options.caption}. Sunrise and sunset are in orange.",
        size="medium",
    )
    pale = ListedColormap(mpl.colormaps[colours](np.linspace(0, 0.72, 256)))  # Coasts show on it.
    grid = figure.subplots(rows, columns, squeeze=False)
    for axes, (title, values) in zip(grid.flat, maps.items(), strict=False):
        shown = values.clip(levels[0], levels[-1])
        filled = axes.contourf(_EAST, _NORTH, shown, levels, cmap=pale)
        if lines:
            drawn = axes.contour(_EAST, _NORTH, shown, lines, colors="#7a2048", linewidths=0.6)
            axes.clabel(drawn, fontsize=7)
        world.frame(axes, options.start, "#111111")
        world.night(axes, round(30.44 * options.date.month - 15), hour, shade=False)
        axes.set_title(title)
    for axes in grid.flat[len(maps) :]:
        axes.remove()
    figure.colorbar(filled, ax=figure.axes, label=label, location="bottom", pad=0.01, aspect=50)
    return figure


def predict(options: Options, page: Page) -> None:
    hour = options.date.hour if options.hour is None else options.hour
    home, names = sphere.point(*options.start[1:]), list(options.freq)
    paths = sphere.paths(home, sphere.point(_NORTH, _EAST), options.long_path)
    sky = hf.sky(paths, options.date.month, hour, ionosphere.OLD_SCALE * options.sunspots)
    mhz = np.array(list(options.freq.values()))[:, None, None]
    chances = hf.chance(sky, mhz, options.link)
    fields = hf.link_field_dbuv(sky, mhz, options.link)

    when = f"{int(hour) % 24:02}:{int(hour % 1 * 60):02} UTC"
    page.facts({"Hour": when, "Way": "Long" if options.long_path else "Short"} | options.conditions)
    figures: Any = [
        (
            "chance",
            dict(zip(names, 100 * chances, strict=True)),
            f"Chance of a contact at {when} (%)",
            range(0, 101, 10),
            "Blues",
        ),
        (
            "MUF",
            {when: sky.muf},
            "Median MUF (MHz)",
            range(0, 46, 3),
            "YlGnBu",
            (7, 10, 14, 18, 21, 28),
        ),
        (
            "field",
            dict(zip(names, fields, strict=True)),
            f"Median field at {when} (dBµV/m)",
            range(-40, 41, 10),
            "Greens",
        ),
    ]
    for name, *figure in figures:
        page.figure(name, _maps(options, hour, *figure), "The values are in prediction.csv.")
    columns = {
        "latitude": _NORTH,
        "longitude": _EAST,
        "mhz": mhz,
        "muf_mhz": sky.muf.round(2),
        "field_dbuv": fields.round(1),
        "chance": chances.round(3),
    }
    page.attach("prediction.csv", as_rows(columns))
