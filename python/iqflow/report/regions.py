"""The regions that spots are sorted into, and the Maidenhead squares that they come from."""

import functools
import re
from typing import Any

import numpy as np

from ..propagation import sphere
from ..propagation.sphere import Floats

# A square belongs to the region with the nearest of these places.
REGIONS = {
    "Western Europe": [(52, -1), (49, 9), (41, -4), (60, 12), (42, 13), (64, -20), (38, -9)],
    "Eastern Europe": [(52, 22), (56, 39), (44, 24), (48, 36), (62, 27), (38, 23)],
    "North Africa, Middle East": [(32, 35), (25, 50), (31, -7), (30, 14), (37, 44), (34, 3)],
    "Rest of Africa": [(8, 0), (-1, 37), (-26, 28), (-20, 55), (13, -16)],
    "Siberia, Central Asia": [(56, 62), (55, 85), (43, 72), (53, 108), (62, 135)],
    "South Asia": [(28, 77), (10, 78), (23, 88)],
    "East Asia": [(36, 138), (37, 127), (35, 112), (24, 116), (44, 143)],
    "Southeast Asia": [(14, 101), (13, 122), (-6, 107), (-2, 122)],
    "Australia": [(-35, 148), (-32, 116), (-21, 147), (-15, 131)],
    "New Zealand, Pacific": [(-40, 175), (-18, 175), (21, -158), (-17, -150), (10, 147)],
    "Western North America": [(36, -119), (48, -122), (39, -106), (61, -150), (53, -112)],
    "Eastern North America": [(41, -75), (34, -84), (42, -90), (31, -96), (47, -64), (28, -82)],
    "Central America, Caribbean": [(20, -100), (17, -66), (12, -86), (20, -78)],
    "South America": [(-23, -46), (-34, -62), (6, -72), (-12, -75), (-6, -40), (-50, -70)],
    "Antarctica": [(-72, 0), (-75, 165), (-68, 80), (-68, -65)],
}
PLACES = sphere.point(*np.concatenate(list(REGIONS.values())).T)
REGION_OF_PLACE = np.repeat(np.arange(len(REGIONS)), [len(each) for each in REGIONS.values()])
SQUARES = 180 * 180

_LOCATOR = re.compile(r"[A-R]{2}\d\d([A-X]{2}(\d\d)?)?", re.I | re.A)


@functools.lru_cache(1 << 16)
def square_of(locator: str) -> int:
    """Squares count northwards, and then eastwards. It is −1 if this is no locator."""
    if not _LOCATOR.fullmatch(locator) or locator == "RR73":
        return -1
    east, north = (10 * (ord(locator[i].upper()) - ord("A")) + int(locator[i + 2]) for i in (0, 1))
    return 180 * east + north


def square_degrees(squares: Any) -> tuple[Floats, Floats]:
    return squares % 180 - 89.5, squares // 180 * 2 - 179.0


@functools.cache
def square_points() -> Floats:
    return sphere.point(*square_degrees(np.arange(SQUARES)))


@functools.cache
def region_of_square() -> Any:
    return REGION_OF_PLACE[(square_points() @ PLACES.T).argmax(1)].astype(np.int8)
