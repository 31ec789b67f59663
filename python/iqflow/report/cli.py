"""Reads all the input, builds the page, and writes it."""

import contextlib
import dataclasses
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
import pandas as pd

from ..tables.errors import InputError
from . import (
    aircraft,
    aircraft_section,
    beacon_list,
    beacon_section,
    beacon_study,
    beacons,
    chance_section,
    doppler_section,
    echo_section,
    geometry,
    links,
    logs,
    model,
    predictors,
    rmob,
    sound_section,
    spot_section,
    spots,
    style,
)
from .options import Options, parse, reading_of
from .page import Page, check_free

_PRINTED_NOTES = 10


def _take_locator(logged: str, options: Options, notes: list[str]) -> None:
    with contextlib.suppress(ValueError):
        site = geometry.site(logged)
        options.locator = options.locator or site
        if (km := geometry.course(options.locator, site)[0]) > links.GROUND_WAVE_KM:
            notes.append(f"--locator is {km:,.0f} km from {site.name}, which the logs give for you")


def build(page: Page, options: Options) -> list[str]:
    """Fills the page, and gives the notes on the input. Nothing is drawn until all is read."""
    reading = reading_of(options)
    selection = logs.Selection(options.start, options.end, options.beacon, options.min_valid)
    usual_list = options.logdir / "beacons.csv"
    foreign = spots.find(options.logdir)
    others = [options.list_file, options.model, options.track, options.predictors, options.terrain]
    files = logs.find(options.logdir, others + [file.path for file in foreign], reading) + foreign
    is_list = usual_list.is_file() and all(file.path != usual_list for file in files)
    list_file = options.list_file or (usual_list if is_list else None)

    listed = beacon_list.read(list_file, reading) if list_file else []
    outside = model.read(options.model, reading) if options.model else None
    tracks = aircraft.read(options.track, reading) if options.track else []
    echoes = echo_section.read(files, selection, reading)
    link = aircraft_section.link_for(echoes, listed, options) if tracks else None
    counts = rmob.read(options.logdir, selection, reading)
    soundings = sound_section.read(files, selection, reading)
    heard = list(beacons.read(files, selection, listed, reading))
    paths, earlier = doppler_section.read(files, selection, options.max_days, reading)
    longer = dataclasses.replace(selection, start=selection.start - beacons.HISTORY)
    spotted = None if options.beacon else spots.read(files, longer, options.station, reading)
    quantities = (
        predictors.read(options.predictors, reading) if options.predictors else pd.DataFrame()
    )
    if spotted and spotted.locator:
        _take_locator(spotted.locator, options, reading.notes)

    calls = [beacon.call for beacon in heard] + [path.call for path in paths]
    for name in options.beacon:
        if not any(logs.is_called(call, name) for call in calls):
            raise InputError(f"{options.logdir}: no row in the chosen period is of beacon '{name}'")

    studies = beacon_study.make(heard, outside, options, reading)
    forecast_links = [study.link for study in studies]
    shown = spotted.since(options.start) if spotted else None
    if spotted and shown and shown.bands:
        forecast_links += links.of_spots(spotted, options.locator)
    outlook = chance_section.make(forecast_links, options, quantities)

    with mpl.rc_context(style.SETTINGS):
        if outlook:
            chance_section.add(page, outlook, options)
        if shown:
            spot_section.add(page, shown, options)
        beacon_section.add(page, studies, outside, options)
        if outlook:
            chance_section.add_scores(page, outlook)
        doppler_section.add(page, paths, earlier, options)
        echo_section.add(page, echoes, counts)
        if link:
            aircraft_section.add(page, echoes, tracks, *link)
        sound_section.add(page, soundings)
    if not page.blocks:
        cause = "no log of spots, beacons, Doppler, echoes or soundings is there; name the folder "
        cause += "that holds the CSV logs, ALL.TXT or ALL_WSPR.TXT, and not one above it"
        is_chosen = options.start.year > 1970 or options.end.year < 2200
        cause = "its logs have no rows" + " in the chosen period" * is_chosen if files else cause
        raise InputError("; ".join([f"{options.logdir}: {cause}", *reading.notes[:3]]))
    return reading.notes


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        page = Page(f"Propagation report: {options.logdir.resolve().name}", Path(scratch))
        try:
            check_free(options.output, options.overwrite)
            notes = build(page, options)
            written = page.write(options.output, notes)
        except InputError as error:
            print(f"iqflow-report: {error}", file=sys.stderr)
            return 2
        except OSError as error:
            print(
                f"iqflow-report: {error.filename or options.output}: {error.strerror}",
                file=sys.stderr,
            )
            return 1
        except KeyboardInterrupt:
            return 130
    for note in notes[:_PRINTED_NOTES]:
        print(f"iqflow-report: {note}", file=sys.stderr)
    if len(notes) > _PRINTED_NOTES:
        print(f"iqflow-report: the page lists all {len(notes)} notes", file=sys.stderr)
    print(written)
    return 0
