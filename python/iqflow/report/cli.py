"""Reads all the input, builds the page, and writes it."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl

from . import (
    aircraft,
    aircraft_section,
    beacon_list,
    beacon_section,
    beacons,
    doppler_section,
    echo_section,
    logs,
    model,
    rmob,
    sound_section,
    style,
)
from .errors import InputError
from .options import Options, parse
from .page import Page, check_free
from .table import Reading

_PRINTED_NOTES = 10


def build(page: Page, options: Options) -> list[str]:
    """Fills the page, and gives the notes on the input. Nothing is drawn until all is read."""
    reading = Reading({"point": ".", "comma": ","}.get(options.decimal or ""), options.date_order)
    selection = logs.Selection(options.start, options.end, options.beacon, options.min_valid)
    usual_list = options.logdir / "beacons.csv"
    files = logs.find(options.logdir, [options.list_file, options.model, options.track], reading)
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

    calls = [beacon.call for beacon in heard] + [path.call for path in paths]
    for name in options.beacon:
        if not any(logs.is_called(call, name) for call in calls):
            raise InputError(f"{options.logdir}: no row in the chosen period is of beacon '{name}'")

    with mpl.rc_context(style.SETTINGS):
        beacon_section.add(page, heard, outside, options, reading)
        doppler_section.add(page, paths, earlier, options)
        echo_section.add(page, echoes, counts)
        if link:
            aircraft_section.add(page, echoes, tracks, *link)
        sound_section.add(page, soundings)
    if not page.blocks:
        cause = "no log of beacons, Doppler, echoes or soundings is there"
        cause = "its logs have no rows in the chosen period" if files else cause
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
