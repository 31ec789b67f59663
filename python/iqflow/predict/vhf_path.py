"""One path above HF, by the share of the time."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..propagation import itm
from ..report import geometry, style, terrain
from ..report.page import Page
from ..tables.errors import InputError
from ..tables.table import Reading
from .options import Options

_PERCENTS = (99, 90, 50, 10, 1, 0.1)


def _figure(title: str, paths: dict[str, itm.Path]) -> Figure:
    figure, (axes,) = style.panels(title, 2.2)
    percents = np.geomspace(0.1, 99, 80)
    for name, path in paths.items():
        axes.plot(itm.loss_db(path, percents), percents, lw=1.2, label=name)
    axes.set(
        xlabel="Path loss (dB)", yscale="log", ylabel="Time with less loss (%)", ylim=(0.1, 100)
    )
    axes.invert_xaxis()
    style.log_ticks(axes.yaxis)
    style.legend(figure)
    return figure


def predict(options: Options, page: Page | None, reading: Reading) -> None:
    assert options.to
    km, bearing = geometry.course(options.start, options.to)
    profile = terrain.read(options.terrain, km, reading) if options.terrain else None
    heights = options.heights[0], options.heights[1]
    paths = {
        name: itm.Path(km, mhz, heights, profile, options.climate)
        for name, mhz in options.freq.items()
    }
    for why in filter(None, map(itm.Path.outside, paths.values())):
        raise InputError(why)
    losses = {name: itm.loss_db(path, _PERCENTS) for name, path in paths.items()}

    title = f"{options.start.name} to {options.to.name}"
    ground = "the given" if profile else "average"
    facts = {
        "Path": f"{title}, {km:.0f} km on a bearing of {round(bearing) % 360}°",
        "Antennas": f"{heights[0]:g} and {heights[1]:g} m above the ground",
        "Model": f"ITM, over {ground} terrain; the climate is {options.climate}",
    }
    for name, fact in facts.items():
        print(f"{name:<11}{fact}")
    titles = ["Time (%)", *(f"{percent:g}" for percent in _PERCENTS)]
    rows = [[name, *(f"{db:.1f}" for db in own)] for name, own in losses.items()]
    print("\nThe path loss (dB) that is not exceeded for a share of the time")
    for name, *cells in (titles, *rows):
        print(f"{name:<13}" + "".join(f"{cell:>7}" for cell in cells))
    if page:
        page.facts(facts)
        page.table(titles, rows)
        page.figure("loss", _figure(title, paths), "The values are in prediction.csv.")
        values = [
            (paths[name].mhz, p, round(db, 1))
            for name, own in losses.items()
            for p, db in zip(_PERCENTS, own, strict=True)
        ]
        page.attach(
            "prediction.csv", pd.DataFrame(values, columns=["mhz", "time_percent", "path_loss_db"])
        )
