"""The command line."""

import argparse
import contextlib
import math
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from ..propagation import itm
from ..tables import dates, numerals
from ..tables.table import Reading
from . import geometry

_HERTZ = {"": 1, "hz": 1, "k": 1e3, "khz": 1e3, "m": 1e6, "mhz": 1e6, "g": 1e9, "ghz": 1e9}


class Options(argparse.Namespace):
    logdir: Path
    output: Path
    overwrite: bool
    beacon: list[str]
    start: pd.Timestamp
    end: pd.Timestamp
    max_beacons: int
    max_days: int
    min_valid: float
    opening: float
    list_file: Path | None
    locator: geometry.Site | None
    height: float
    gain: float
    station: str | None
    ssn: float | None
    predictors: Path | None
    terrain: Path | None
    climate: str
    model: Path | None
    track: Path | None
    transmitter: str | None
    carrier: float | None
    decimal: str | None
    date_order: str | None


def words_of(arguments: Sequence[str] | None) -> list[str]:
    """A space keeps a southern place from being taken for a flag."""
    words = sys.argv[1:] if arguments is None else arguments
    return [f" {word}" if re.fullmatch(r"-\d+(\.\d*)?,.*", word) else word for word in words]


def site(text: str) -> geometry.Site:
    try:
        return geometry.site(text.strip())
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"'{text}' {error}") from None


def utc_time(text: str) -> pd.Timestamp:
    try:
        if not text[:4].isdecimal():
            raise ValueError("is not a time such as 2026-03-01 or 2026-03-01T12:00")
        return pd.Timestamp(dates.parse(text, None))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"'{text}' {error}") from None


def _end(text: str) -> pd.Timestamp:
    is_day = re.fullmatch(r"\d{8}|\d{4}\D\d\d?\D\d\d?", text)
    return utc_time(text) + pd.Timedelta(days=1 if is_day else 0)


def between(low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        with contextlib.suppress(ValueError):
            if low <= float(text) <= high:
                return float(text)
        raise argparse.ArgumentTypeError(
            f"{text} is not a plain number between {low:g} and {high:g}"
        )

    return number


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number of 1 or more")
    return int(text)


def hertz(text: str) -> float:
    readings, unit = numerals.parse(text)
    if unit not in _HERTZ or not 0 < readings.get(".", 0) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a frequency such as 143.05M")
    return readings["."] * _HERTZ[unit]


def add_model_options(add: Callable[..., object]) -> None:
    add(
        "--ssn",
        type=between(0, 400),
        metavar="N",
        help="The smoothed sunspot number, on today's scale (version 2). "
        "By default it is a rough one for the date.",
    )
    add(
        "--terrain",
        type=Path,
        metavar="FILE",
        help="A table of distance and height along a path above HF, from your end.",
    )
    add(
        "--climate",
        choices=itm.CLIMATES,
        default="continental",
        metavar="NAME",
        help=f"The radio climate of a path above HF: {', '.join(itm.CLIMATES)}. "
        "By default it is continental.",
    )


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("cells that can be read in two ways").add_argument
    add(
        "--decimal",
        choices=["point", "comma"],
        help="The decimal mark of a number such as 1.234 or 1,234.",
    )
    add(
        "--date-order",
        choices=["dmy", "mdy"],
        help="The order of day and month in a date such as 01/02/2026.",
    )


def reading_of(options: argparse.Namespace) -> Reading:
    return Reading({"point": ".", "comma": ","}.get(options.decimal or ""), options.date_order)


def parse(arguments: Sequence[str] | None) -> Options:
    parser = argparse.ArgumentParser(
        prog="iqflow-report",
        usage="%(prog)s LOGDIR [options]",
        description="Turns iqflow's propagation logs into one HTML page, and figures to print.",
    )
    add = parser.add_argument
    add("logdir", type=Path, metavar="LOGDIR", help="A folder of logs, or one log.")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("report"),
        metavar="DIR",
        help="The folder for the report. By default it is report.",
    )
    add("--overwrite", action="store_true", help="Replace the report that is in DIR.")

    add = parser.add_argument_group("what to show").add_argument
    add(
        "--beacon",
        action="append",
        default=[],
        metavar="CALL",
        help="Show only this beacon. The flag can be repeated.",
    )
    add("--from", dest="start", type=utc_time, metavar="UTC", help="The first day or time to show.")
    add(
        "--to",
        dest="end",
        type=_end,
        metavar="UTC",
        help="The last day to show, or a time to stop before.",
    )
    add(
        "--max-beacons",
        type=_count,
        default=8,
        metavar="N",
        help="The most beacons that get figures. By default it is 8.",
    )
    add(
        "--max-days",
        type=_count,
        default=31,
        metavar="N",
        help="The most days that get Dopplergrams. By default it is 31.",
    )
    add(
        "--min-valid",
        type=between(0, 1),
        default=0.9,
        metavar="SHARE",
        help="The smallest valid_fraction of a row that is used. By default it is 0.9.",
    )
    add(
        "--opening",
        type=between(0.1, 200),
        default=10.0,
        metavar="DB",
        help="How far over its baseline a path above HF must rise to count as open. "
        "By default it is 10.",
    )
    parser.set_defaults(start=pd.Timestamp("1970"), end=pd.Timestamp("2200"))

    add = parser.add_argument_group("the paths").add_argument
    add(
        "--list",
        dest="list_file",
        type=Path,
        metavar="FILE",
        help="The beacon list. By default it is LOGDIR/beacons.csv.",
    )
    add("--locator", type=site, help="The receiver's locator, or its LATITUDE,LONGITUDE.")
    add("--station", metavar="CALL", help="Your call, to choose your spots from wsprnet's archive.")
    add(
        "--height",
        type=between(0, 1e5),
        default=10.0,
        metavar="M",
        help="The height of the receiving antenna. By default it is 10.",
    )
    add(
        "--gain",
        type=between(-100, 100),
        default=0.0,
        metavar="DBI",
        help="The gain of the receiving antenna. By default it is 0.",
    )

    add = parser.add_argument_group("predictions").add_argument
    add_model_options(add)
    add(
        "--predictors",
        type=Path,
        metavar="FILE",
        help="A table of times and of quantities, such as Kp, that may help the forecast.",
    )
    add(
        "--model",
        type=Path,
        metavar="FILE",
        help="A table of predictions, with time, beacon, and snr, dbm or path_loss.",
    )
    add(
        "--track",
        type=Path,
        metavar="FILE",
        help="A table of flights, with time, latitude, longitude, altitude and aircraft.",
    )
    add(
        "--transmitter",
        type=str.strip,
        metavar="PLACE",
        help="The transmitter of the echoes, as a listed call or a locator.",
    )
    add(
        "--carrier",
        type=hertz,
        metavar="HZ",
        help="The carrier frequency of the echoes, if the log does not give it.",
    )

    add_reading_options(parser)
    options = parser.parse_args(words_of(arguments), Options())
    if options.start >= options.end:
        parser.error("--from must be before --to")
    return options
