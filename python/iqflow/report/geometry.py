"""Places on the WGS 84 ellipsoid, and what follows from two of them."""

import math
import re
from typing import NamedTuple

import maidenhead
import numpy as np
from numpy.typing import ArrayLike, NDArray
from pyproj import Geod, Transformer

LIGHT_M_S = 299_792_458.0
_RADIO_EARTH_M = 6_371_000 * 4 / 3  # The radius in a standard atmosphere.

_LOCATOR = re.compile(r"[A-R]{2}\d\d([A-X]{2}(\d\d([A-X]{2})?)?)?", re.I | re.A)
_DEGREES = re.compile(r"([+-]?\d+(?:\.\d*)?)\s*,\s*([+-]?\d+(?:\.\d*)?)")


class Site(NamedTuple):
    name: str
    latitude: float
    longitude: float


def site(text: str) -> Site:
    """The centre of a Maidenhead locator, or LATITUDE,LONGITUDE in degrees."""
    if _LOCATOR.fullmatch(text):
        return Site(text[:4].upper() + text[4:].lower(), *maidenhead.to_location(text, center=True))
    match = _DEGREES.fullmatch(text)
    if match and abs(float(match[1])) <= 90 and abs(float(match[2])) <= 180:
        return Site(text, float(match[1]), float(match[2]))
    raise ValueError(
        "is not a Maidenhead locator such as JO01dh, or a LATITUDE,LONGITUDE such as 51.5,-0.1"
    )


def course(start: Site, end: Site) -> tuple[float, float]:
    """The short path's length in km, and its bearing at the start in degrees from true north."""
    ends = start.longitude, start.latitude, end.longitude, end.latitude
    bearing, _, metres = Geod(ellps="WGS84").inv(*ends)
    return metres / 1e3, bearing % 360


def horizon_km(*heights_m: float) -> float:
    """The longest line of sight between antennas over a smooth earth."""
    return sum(math.sqrt(2 * _RADIO_EARTH_M * height) for height in heights_m) / 1e3


def free_space_db(km: float, hz: float) -> float:
    return 20 * math.log10(4 * math.pi * km * 1e3 * hz / LIGHT_M_S)


def cartesian(latitude: ArrayLike, longitude: ArrayLike, metres: ArrayLike) -> NDArray[np.float64]:
    """Earth-centred x, y and z in metres, on the last axis."""
    transformer = Transformer.from_pipeline("+proj=cart +ellps=WGS84")
    return np.stack(transformer.transform(longitude, latitude, metres), axis=-1)
