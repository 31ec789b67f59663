"""The command line."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..propagation import bands, hf, ionosphere
from ..report import options as common
from ..report.geometry import Site

_MICROWAVE_MHZ = {13: 2320.2, 9: 3400.1, 6: 5760.1, 3: 10368.1}
_MOST_MEASURED_SUNSPOTS = 235


class Options(argparse.Namespace):
    start: Site
    to: Site | None
    table: Path | None
    output: Path | None
    overwrite: bool
    date: pd.Timestamp
    hour: float | None
    freq: dict[str, float]  # In MHz, by name.
    power: float
    mode: str
    noise: str
    long_path: bool
    ssn: float | None
    heights: list[float]
    terrain: Path | None
    climate: str

    @property
    def is_hf(self) -> bool:
        return max(self.freq.values()) <= hf.HIGHEST_MHZ

    @property
    def link(self) -> hf.Link:
        return hf.Link(self.power, self.mode, self.noise)

    @property
    def sunspots(self) -> float:
        usual = ionosphere.usual_ssn(self.date.year + (self.date.month - 0.5) / 12)
        return usual if self.ssn is None else self.ssn

    @property
    def caption(self) -> str:
        way = "long path, " * self.long_path
        link = f"{self.mode.upper()} with {self.power:g} W"
        return f"{way}{self.date:%B %Y}, {self.sunspots:g} sunspots, {link}"

    @property
    def conditions(self) -> dict[str, str]:
        guessed = ", a rough guess for the date; give --ssn" * (self.ssn is None)
        guessed += ", more than any measurement had" * (self.sunspots > _MOST_MEASURED_SUNSPOTS)
        return {
            "Month": f"{self.date:%B %Y}",
            "Sunspots": f"{self.sunspots:g} on today's scale{guessed}",
            "Link": f"{self.mode.upper()} with {self.power:g} W, isotropic antennas and "
            f"{self.noise} noise",
        }


def _date(text: str) -> pd.Timestamp:
    return common.utc_time(f"{text}-15" if re.fullmatch(r"\d{4}-\d\d?", text) else text)


def _frequencies(text: str) -> dict[str, float]:
    """A small m is metres, and a capital one megahertz, unless amateurs would mean the band."""
    by_name = {band.name.replace(" ", ""): (band.name, band.mhz) for band in bands.BANDS[2:]}
    by_name |= {f"{cm}cm": (f"{cm} cm", mhz) for cm, mhz in _MICROWAVE_MHZ.items()}
    found = {}
    for word in map(str.strip, text.split(",")):
        name, mhz = by_name.get(word.replace(" ", "").lower(), ("", 0.0))
        if name and re.fullmatch(r"[\d.]+M", word):
            like = f"{word.lower()} for the band, or {word}Hz for the frequency"
            raise argparse.ArgumentTypeError(f"'{word}' can be read in two ways; write {like}")
        if not name and not word.endswith("m"):
            mhz = common.hertz(word) / 1e6
        if not hf.LOWEST_MHZ <= mhz <= 20_000:
            like = f"a frequency with its unit from 1.6M to 20G, or a band: {', '.join(by_name)}"
            raise argparse.ArgumentTypeError(f"'{word}' is not {like}")
        found[name or f"{mhz:g} MHz"] = mhz
    return found


def _add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "start",
        nargs="?",
        type=common.site,
        metavar="FROM",
        help="A locator, or LATITUDE,LONGITUDE.",
    )
    add(
        "to",
        nargs="?",
        type=common.site,
        metavar="TO",
        help="The other end. Without it, maps are drawn.",
    )
    add(
        "--table", type=Path, metavar="FILE", help="Print this table of circuits with their fields."
    )
    add(
        "-o",
        "--output",
        type=Path,
        metavar="DIR",
        help="Write a page, figures and a table there. For maps it is prediction by default.",
    )
    add("--overwrite", action="store_true", help="Replace the prediction that is in DIR.")
    add(
        "--date",
        type=_date,
        metavar="D",
        default=pd.Timestamp.now("UTC").tz_localize(None),
        help="A month such as 2026-03, or a day or time in it. By default it is now.",
    )
    add(
        "--hour",
        type=common.between(0, 24),
        metavar="H",
        help="The hour of UTC for the maps. By default it is that of the date.",
    )
    add(
        "--freq",
        type=_frequencies,
        metavar="F,…",
        default={band.name: band.mhz for band in bands.HF},
        help="Bands or frequencies, as in 20m,17m or 144.3M. By default they are 160 to 10 m.",
    )
    add(
        "--power",
        type=common.between(1e-6, 1e7),
        default=100.0,
        metavar="W",
        help="The power, times the gains of both antennas. By default it is 100.",
    )
    add("--mode", type=str.lower, choices=hf.NEEDED_DB, default="ft8", help="By default it is ft8.")
    add(
        "--noise",
        choices=hf.NOISE,
        default="rural",
        help="The receiver's surroundings. By default they are rural.",
    )
    add("--long-path", action="store_true", help="Go the long way round.")
    add(
        "--heights",
        type=common.between(0.5, 3000),
        nargs=2,
        default=[10.0, 10.0],
        metavar="M",
        help="The antennas' heights above the ground, for a path above HF. By default 10.",
    )
    common.add_model_options(add)
    common.add_reading_options(parser)


def parse(arguments: Sequence[str] | None) -> Options:
    parser = argparse.ArgumentParser(
        prog="iqflow-predict",
        usage="%(prog)s FROM [TO] [options]\n       %(prog)s --table FILE",
        description="Predicts when each band is open between two places, or from one to the world.",
    )
    _add_options(parser)
    options = parser.parse_args(common.words_of(arguments), Options())
    if bool(options.table) == bool(options.start):
        parser.error("give either a place or --table")
    if options.table and (options.output or options.ssn is not None):
        parser.error("--table prints its result, and takes the sunspots from its own column")
    if not options.is_hf and (not options.to or min(options.freq.values()) <= hf.HIGHEST_MHZ):
        parser.error("frequencies above 30 MHz need both ends of a path, and a run of their own")
    if options.terrain and options.is_hf:
        parser.error("--terrain needs a --freq above 30 MHz")
    return options
