"""The beacons of the NCDXF/IARU International Beacon Project."""

from typing import Any

import numpy as np
import pandas as pd

from . import geometry
from .beacon_list import Listed

# In the order in which they send.
LOCATORS = {
    "4U1UN": "FN30as", "VE8AT": "CP38gh", "W6WX": "CM97bd", "KH6RS": "BL10ts", "ZL6B": "RE78tw",
    "VK6RBP": "OF87av", "JA2IGY": "PM84jk", "RR9O": "NO14kx", "VR2B": "OL72bg", "4S7B": "MJ96wv",
    "ZS6DN": "KG33xi", "5Z4B": "KI88hr", "4X6TU": "KM72jb", "OH2B": "KP20eh", "CS3B": "IM12jt",
    "LU4AA": "GF05tj", "OA4B": "FH17mw", "YV5B": "FK60nd",
}  # fmt: skip
BANDS_HZ = (14.1e6, 18.11e6, 21.15e6, 24.93e6, 28.2e6)


def call_of(name: str) -> str:
    """The beacon that a logged name stands for, or ""."""
    call = name.partition("@")[0].upper()
    return call if call in LOCATORS else ""


def listed(name: str, hz: float) -> Listed:
    call = call_of(name)
    return Listed(call, hz, geometry.site(LOCATORS[call]), erp_dbm=50, keying="ncdxf")


def scheduled_hz(name: str, times: "pd.Series[Any]") -> Any:
    """A row's slot tells its band, though nothing was heard. It is 0 for all rows if they do not
    keep to the schedule."""
    seconds = times.to_numpy("datetime64[s]").astype(np.int64)
    bands = ((seconds + 5) // 10 - list(LOCATORS).index(call_of(name))) % len(LOCATORS)
    return np.array(BANDS_HZ)[bands] if (bands < len(BANDS_HZ)).all() else np.zeros(len(times))
