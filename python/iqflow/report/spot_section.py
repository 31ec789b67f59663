"""What the spots show."""

import math

import numpy as np

from ..propagation.bands import BANDS
from . import links, spot_plots
from .options import Options
from .page import Page, number
from .spots import Spots


def _band_row(spots: Spots, band: int, options: Options) -> list[str]:
    own = spots.rows[spots.rows["band"] == band]
    squares = own["square"][own["square"] >= 0].to_numpy()
    km = (
        links.square_paths(options.locator).km[squares]
        if options.locator and len(squares)
        else [math.nan]
    )
    levels = spots.noise[:, band][np.isfinite(spots.noise[:, band])]
    return [
        BANDS[band].name,
        f"{len(own):,}",
        f"{own['call'][own['call'] > 0].nunique():,}",
        f"{len(np.unique(squares)):,}",
        f"{spots.observed[:, band].sum():,}",
        number(np.median(km), ",.0f"),
        number(np.max(km), ",.0f"),
        number(own["snr"].median(), ".0f"),
        number(np.median(levels) if len(levels) else math.nan),
    ]


def add(page: Page, spots: Spots, options: Options) -> None:
    hours, placed = np.flatnonzero(spots.observed.any(1)), int((spots.rows["square"] >= 0).sum())
    if not len(hours):
        return
    start, end = spots.time_of(hours[0]), spots.time_of(hours[-1] + 1)
    page.section("Spots")
    page.facts(
        {
            "Period": f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC",
            "Spots": f"{len(spots.rows):,}, of which {placed:,} are from a known square",
            "Station": options.locator.name
            if options.locator
            else "Unknown; give --locator for distances, bearings and the MUF",
        }
    )
    titles = ["Band", "Spots", "Calls", "Squares", "Observed (h)", "Median (km)", "Furthest (km)"]
    titles += ["Median SNR2500 (dB)", "Noise (dBFS/Hz)"]
    page.table(titles, (_band_row(spots, band, options) for band in spots.bands))
    if spots.is_inferred:
        page.text(
            "Where there is no log of the noise, an hour without any spot counts as not observed, "
            "since a closed band cannot then be told from a receiver that was off. The chances for "
            "such a band are those of an hour in which something is heard."
        )
    if placed:
        caption = "Each dot is a square of 2° by 1°. The sun is that of the middle of the hour."
        page.figure("spots map", spot_plots.world_map(spots, options.locator), caption)
    caption = "Means over the observed hours. White had no spot, and grey was never observed."
    page.figure("spots by band", spot_plots.band_by_hour(spots), caption)
    if placed and options.locator:
        figure = spot_plots.paths_by_hour(spots, options.locator)
        page.figure("spots by path", figure, f"The short paths of the busiest bands. {caption}")
    if np.isfinite(spots.noise).any():
        page.figure(
            "noise by band",
            spot_plots.noise(spots),
            "Each band has the gain that the receiver gave it.",
        )
    if options.locator and (muf := spot_plots.highest_bands(spots, options.locator, options.ssn)):
        page.figure(
            "observed MUF",
            muf,
            f"The last {spot_plots.MUF_DAYS} days. The highest band on which a region was heard is "
            "a lower bound on the MUF, but weak modes also get through a little above it. It is 0 "
            "if the region was not heard. The model's line is to the region's best place.",
        )
