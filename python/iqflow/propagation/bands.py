"""The amateur bands."""

from typing import Any, NamedTuple

import numpy as np


class Band(NamedTuple):
    name: str
    low_mhz: float
    high_mhz: float
    mhz: float  # Where its weak signals are.


BANDS = [
    Band("2200 m", 0.135, 0.138, 0.137),
    Band("630 m", 0.47, 0.48, 0.475),
    Band("160 m", 1.8, 2, 1.84),
    Band("80 m", 3.5, 4, 3.57),
    Band("60 m", 5.25, 5.45, 5.36),
    Band("40 m", 7, 7.3, 7.07),
    Band("30 m", 10.1, 10.15, 10.14),
    Band("20 m", 14, 14.35, 14.08),
    Band("17 m", 18.068, 18.168, 18.1),
    Band("15 m", 21, 21.45, 21.08),
    Band("12 m", 24.89, 24.99, 24.92),
    Band("10 m", 28, 29.7, 28.08),
    Band("6 m", 50, 54, 50.3),
    Band("4 m", 69.9, 70.5, 70.15),
    Band("2 m", 144, 148, 144.2),
    Band("1.25 m", 219, 225, 222.1),
    Band("70 cm", 420, 450, 432.2),
    Band("23 cm", 1240, 1300, 1296.2),
]
HF = BANDS[2:12]


def number_of(mhz: Any) -> Any:
    """The index of each frequency's band, or −1."""
    lows, highs = np.array([band[1:3] for band in BANDS]).T
    found = np.searchsorted(lows, mhz, "right") - 1
    return np.where(mhz <= highs[found], found, -1).astype(np.int8)
