"""What is forecast: whether each band is open to each beacon or region, hour by hour."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..propagation import bands, hf, ionosphere, sphere
from ..tables import dates
from . import regions
from .beacons import HF_BELOW_HZ, Beacon
from .geometry import Site
from .openings import Openings
from .spots import Spots

GROUND_WAVE_KM = 150  # A nearer station is heard whatever the ionosphere does.

# The chances where the model has nothing to say.
_USUAL_HF, _USUAL_ENHANCEMENT = 0.3, 0.03


class Link(NamedTuple):
    band: str
    target: str
    mhz: float
    places: Any  # Of the target, as points. It may have none.
    opens: "pd.Series[float]"  # For each observed hour since 1970: 1 or 0.
    strengths: "pd.Series[float]"  # Of the open hours: the SNR or the number of spots, in bels.
    is_beacon: bool
    watts: float = 100


def _hours(values: "pd.Series[Any]") -> Any:
    return values.index.to_numpy("datetime64[h]").astype(np.int64)


def of_beacon(beacon: Beacon, found: Openings) -> Link:
    """An hour is observed if a quarter of it was, and open if any part of it was."""
    judged = found.excess["open"][found.excess["db"].notna()]
    hours = judged.groupby(_hours(judged))
    opens = hours.max()[hours.size() * found.step >= pd.Timedelta(minutes=15)].astype(float)
    snr = beacon.snr["low"][np.isfinite(beacon.snr["low"])]
    strengths = snr.groupby(_hours(snr)).mean() / 10
    entry, mhz = beacon.listed, beacon.hz / 1e6
    places = sphere.point(*entry.site[1:])[None] if entry and entry.site else np.zeros((0, 3))
    number = int(bands.number_of(mhz))
    band = (
        bands.BANDS[number].name
        if number >= 0
        else "Unknown"
        if np.isnan(mhz)
        else f"{mhz:.4g} MHz"
    )
    watts = 10 ** (entry.erp_dbm / 10 - 3) if entry and np.isfinite(entry.erp_dbm) else 100
    return Link(band, beacon.name, mhz, places, opens, strengths, True, watts)


def square_paths(home: Site) -> sphere.Paths:
    return sphere.paths(sphere.point(*home[1:]), regions.square_points())


def heard_regions(spots: Spots, home: Site | None) -> Any:
    """The number of spots by hour, band and region."""
    region = regions.region_of_square()
    region = np.where(square_paths(home).km < GROUND_WAVE_KM, -1, region) if home else region
    shape = *spots.observed.shape, len(regions.REGIONS) + 1
    cells = (spots.hours * shape[1] + spots.rows["band"].to_numpy(np.uint32)) * shape[2]
    cells += (np.r_[region, -1] % shape[2]).astype(np.uint32)[spots.rows["square"]]
    return np.bincount(cells, minlength=np.prod(shape)).astype(np.int32).reshape(shape)[..., :-1]


def of_spots(spots: Spots, home: Site | None) -> list[Link]:
    """A few minutes without a spot do not make a closed hour, so a brief hour is not counted. If
    there is no other, only its openings are."""
    heard, found = heard_regions(spots, home), []
    counted = spots.observed & ~spots.is_brief
    only_opens = not counted.any() and heard.any()
    counted = counted if counted.any() else spots.observed
    for number in spots.bands:
        band, hours = bands.BANDS[number], np.flatnonzero(counted[:, number])
        for i, name in enumerate(regions.REGIONS):
            counts = pd.Series(heard[hours, number, i], hours + spots.first_hour, np.float32)
            counts = counts[counts > 0] if only_opens else counts
            opens, strengths = counts.clip(upper=1), counts[counts > 0].transform("log10")
            places = regions.PLACES[i == regions.REGION_OF_PLACE]
            found.append(Link(band.name, name, band.mhz, places, opens, strengths, False))
    return found


def old_ssn(month: pd.Period, ssn: float | None) -> float:
    usual = ionosphere.usual_ssn(month.year + (month.month - 0.5) / 12)
    return ionosphere.OLD_SCALE * (usual if ssn is None else ssn)


def has_model(link: Link) -> bool:
    return len(link.places) > 0 and hf.LOWEST_MHZ <= link.mhz <= hf.HIGHEST_MHZ


def model_chances(links: Sequence[Link], hours: Any, home: Site | None, ssn: float | None) -> Any:
    """By hour since 1970 and link. A region has the best chance of its places."""
    usual = [_USUAL_HF if 1e6 * link.mhz < HF_BELOW_HZ else _USUAL_ENHANCEMENT for link in links]
    chances = np.tile(np.array(usual, np.float32), (len(hours), 1))
    known = [i for i, link in enumerate(links) if has_model(link)]
    if not (home and known):
        return chances
    counts = [len(links[i].places) for i in known]
    paths = sphere.paths(sphere.point(*home[1:]), np.concatenate([links[i].places for i in known]))
    mhz, watts = np.repeat([(links[i].mhz, links[i].watts) for i in known], counts, 0).T
    months = dates.of_hours(hours).to_period("M")
    for month in months.unique():
        sky = hf.sky(paths, month.month, np.arange(24)[:, None] + 0.5, old_ssn(month, ssn))
        day = np.maximum.reduceat(
            hf.chance(sky, mhz, hf.Link(watts)), np.cumsum([0, *counts[:-1]]), 1
        )
        own = np.flatnonzero(months == month)
        chances[own[:, None], known] = day[hours[own] % 24]
    return chances
