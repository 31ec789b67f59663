"""Predicts a path, a map or a table."""

import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl

from ..report import style
from ..report.options import reading_of
from ..report.page import Page, check_free
from ..tables.errors import InputError
from . import circuits, hf_map, hf_path, vhf_path
from .options import Options, parse


def _predict(options: Options, scratch: Path) -> None:
    reading = reading_of(options)
    if options.table:
        circuits.predict(options.table, reading, sys.stdout)
        return
    output = options.output or (None if options.to else Path("prediction"))
    if output:
        check_free(output, options.overwrite)
    ends = f"to {options.to.name}" if options.to else "to the world"
    page = Page(f"Prediction: {options.start.name} {ends}", scratch) if output else None
    with mpl.rc_context(style.SETTINGS):
        if page and not options.to:
            hf_map.predict(options, page)
        elif options.is_hf:
            hf_path.predict(options, page)
        else:
            vhf_path.predict(options, page, reading)
    if page and output:
        print(page.write(output, reading.notes))


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            _predict(options, Path(scratch))
        sys.stdout.flush()
    except InputError as error:
        print(f"iqflow-predict: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(
            f"iqflow-predict: {error.filename or options.output}: {error.strerror}", file=sys.stderr
        )
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
