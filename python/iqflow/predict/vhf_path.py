"""One path above HF, by the share of the time."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit, logit

from ..propagation import itm
from ..report import geometry, style, terrain
from ..report.page import Page
from ..tables.errors import InputError
from ..tables.table import Reading
from .options import Options

_PERCENTS = (99, 90, 50, 10, 1, 0.1)


def _figure(title: str, paths: dict[str, itm.Path]) -> Figure:
    figure, (axes,) = style.panels(title, 2.2)
    percents = 100 * expit(np.linspace(logit(0.001), logit(0.99), 80))
    for name, path in paths.items():
        axes.plot(percents / 100, itm.loss_db(path, percents), lw=1.2, label=name)
    axes.set(xlabel="Time with less loss (%)", xscale="logit", ylabel="Path loss (dB)")
    axes.set_xticks([percent / 100 for percent in _PERCENTS], [f"{p:g}" for p in _PERCENTS])
    axes.minorticks_off()
    style.legend(figure)
    return figure


def _profile_figure(profile: itm.Profile, heights_m: tuple[float, float]) -> Figure:
    figure, (axes,) = style.panels("The ground, on an earth of 4/3 its radius", 1.5)
    km = np.linspace(0, np.ptp(profile.km), 500)
    bulge_m = km * km[::-1] / (geometry.horizon_km(1) ** 2)
    ground_m = np.interp(km + profile.km[0], *profile) + bulge_m
    axes.fill_between(km, ground_m, min(ground_m.min(), 0), color="#b9bec9", lw=0)
    axes.plot(km[[0, -1]], ground_m[[0, -1]] + heights_m, "o-", color=style.RED, lw=1, markersize=3)
    axes.set(xlabel="Distance (km)", ylabel="Height (m)")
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
    sent_dbm = 30 + 10 * np.log10(options.power)
    medians = (
        f"{sent_dbm - own[_PERCENTS.index(50)]:.0f} dBm on {name}" for name, own in losses.items()
    )
    facts["Received"] = (
        f"{', '.join(medians)} at the median, with {options.power:g} W and isotropic antennas"
    )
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
        if profile:
            page.figure(
                "terrain", _profile_figure(profile, heights), "The line joins the antennas."
            )
        values = [
            (paths[name].mhz, p, round(db, 1))
            for name, own in losses.items()
            for p, db in zip(_PERCENTS, own, strict=True)
        ]
        page.attach(
            "prediction.csv", pd.DataFrame(values, columns=["mhz", "time_percent", "path_loss_db"])
        )
