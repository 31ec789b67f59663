"""Predicted aircraft Doppler over the measured events."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..tables.errors import InputError
from . import aircraft, geometry, style
from .aircraft import Link, Track
from .beacon_list import Listed, look_up
from .options import Options
from .page import Page, number

MOST_FIGURES = 6
_PAUSE, _LONGEST = pd.Timedelta(minutes=5), pd.Timedelta(minutes=30)
_NEAR_HZ = 2e3  # Between the echoes' carrier and a listed beacon that is taken for their source.
_COLOURS = (style.BLUE, style.RED, style.GREEN, style.PURPLE, style.ORANGE, "#56b4e9")


def link_for(echoes: pd.DataFrame, listed: list[Listed], options: Options) -> tuple[Link, str]:
    """The link, and words for it."""
    if echoes.empty:
        raise InputError(f"{options.track}: there is no log of echoes to set the track against")
    if options.locator is None:
        raise InputError("--track needs the receiver's --locator")
    hz = options.carrier or float((echoes["freq_hz"] - echoes["doppler_hz"]).quantile(0.5))
    if options.transmitter is None:
        near = [entry for entry in listed if entry.site and abs(entry.near(hz).hz - hz) < _NEAR_HZ]
        if len(near) != 1:
            raise InputError("--track needs --transmitter: a listed call, or a locator")
        source = near[0].near(hz)
    else:
        try:
            source = look_up(listed, options.transmitter, hz) or Listed(
                "", hz, geometry.site(options.transmitter)
            )
        except ValueError as error:
            cause = f"is not a listed call, and {error}"
            raise InputError(f"--transmitter '{options.transmitter}' {cause}") from None
    if source.site is None:
        raise InputError(f"the list has no locator for {source.call}; give that as --transmitter")
    hz = source.hz if math.isnan(hz) else hz
    if math.isnan(hz):
        raise InputError("the echoes have no freq_hz, so --track needs --carrier")
    height = 0 if math.isnan(source.height_m) else source.height_m
    link = Link(
        geometry.cartesian(source.site.latitude, source.site.longitude, height),
        geometry.cartesian(options.locator.latitude, options.locator.longitude, options.height),
        hz,
    )
    name = f"{source.call} in {source.site.name}" if source.call else source.site.name
    return link, f"{hz / 1e6:.3f} MHz from {name} to {options.locator.name}"


def passes(matched: pd.DataFrame) -> list[tuple[pd.Timestamp, pd.Timestamp]]:
    """The spells with the most events, in order of time."""
    times = matched["utc"]
    spell = (times.diff() > _PAUSE).cumsum()
    part = (times - times.groupby(spell).transform("min")) // _LONGEST
    spans = times.groupby([spell, part]).agg(["min", "max", "size"]).nlargest(MOST_FIGURES, "size")
    margin = pd.Timedelta(seconds=30)
    return sorted(zip(spans["min"] - margin, spans["max"] + margin, strict=True))


def plot(
    events: pd.DataFrame, tracks: list[Track], link: Link, start: pd.Timestamp, end: pd.Timestamp
) -> Figure:
    figure, (shift, residual) = style.panels("Aircraft Doppler", 2.1, 0.9)
    events = events[events["utc"].between(start, end)]
    times = pd.date_range(start, end, freq="s")
    dot: Any = {"markersize": 3, "linestyle": "none", "marker": "o"}
    shift.plot(style.days(events["utc"]), events["measured"], c="#999999", **dot, label="Measured")
    names = set(events["aircraft"])
    for index, track in enumerate(track for track in tracks if track.name in names):
        colour = _COLOURS[index % len(_COLOURS)]
        curve = pd.Series(aircraft.doppler(track, link, aircraft.unix_seconds(times)), times)
        label = f"Predicted, {track.name}" if len(names) <= 11 else "Predicted"
        style.trace(shift, curve, 1, colour, label)
        own = events[events["aircraft"] == track.name]
        residual.plot(style.days(own["utc"]), own["residual"], color=colour, **dot)
    residual.axhline(0, color=style.GREY)
    shift.set_ylabel("Doppler shift (Hz)")
    residual.set_ylabel("Residual (Hz)")
    style.time_axis(residual, start, end)
    figure.align_ylabels()
    style.legend(figure)
    return figure


def _row(name: str, rows: pd.DataFrame) -> list[str]:
    residual = rows["residual"]
    return [
        name,
        f"{rows['utc'].min():%Y-%m-%d %H:%M:%S}",
        f"{len(rows):,}",
        number(residual.mean(), "+.2f"),
        number(np.sqrt((residual**2).mean()), ".2f"),
        number(residual.abs().median(), ".2f"),
    ]


def add(page: Page, echoes: pd.DataFrame, tracks: list[Track], link: Link, words: str) -> None:
    page.section("Aircraft")
    measured = echoes[(echoes["kind"] == "aircraft") & ~echoes["damaged"]]
    events = aircraft.match(measured, tracks, link)
    matched = events.dropna()
    page.text(
        f"Bistatic Doppler is predicted for {words}. The tracks cover {len(matched):,} of the "
        f"{len(events):,} undamaged aircraft rows."
    )
    if matched.empty:
        first, last = min(t.seconds[0] for t in tracks), max(t.seconds[-1] for t in tracks)
        span = " to ".join(f"{pd.Timestamp(s, unit='s'):%Y-%m-%d %H:%M}" for s in (first, last))
        page.text(
            f"They run from {span} UTC, and are not carried across steps of more than "
            f"{aircraft.LONGEST_STEP_S} s. Check that their times are UTC."
        )
        return
    rows = [_row(str(name), own) for name, own in matched.groupby("aircraft", sort=False)]
    titles = ["Aircraft", "First row (UTC)", "Rows", "Mean residual (Hz)", "Rms residual (Hz)"]
    page.table([*titles, "Median |residual| (Hz)"], [_row("All", matched)] * (len(rows) > 1) + rows)
    page.text(
        "A residual is the measured shift less the predicted. Each row goes to the aircraft that "
        "is nearest in Doppler at its time, so many aircraft make the residuals look small, and "
        "one that is not in the file makes them large. A locator of six characters can put a "
        f"station 4 km out. The busiest spells are drawn, up to {MOST_FIGURES}."
    )
    for start, end in passes(matched):
        figure = plot(events, tracks, link, start, end)
        caption = "Each measurement is drawn at the middle of its row."
        page.figure(f"aircraft {start:%Y-%m-%d %H%M}", figure, caption)
