"""Statistics of values of which some are only upper limits.

A value is a pair, `low` and `high`. They are equal for a measurement; for a beacon that was not
detected, low is −∞ and high is the limit. A percentile of each bounds the true percentile, with no
assumption about what lies under the limits.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray


class Bounds(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        if math.isnan(self.high):
            return "–"
        if math.isinf(self.low):
            return f"< {self.high:.1f}"
        low, high = f"{self.low:.1f}", f"{self.high:.1f}"
        return high if low == high else f"{low} to {high}"


def pairs(
    values: "pd.Series[Any]", limits: "pd.Series[Any]", detected: "pd.Series[Any]"
) -> pd.DataFrame:
    """Rows that have neither a value nor a limit are NaN."""
    high = values.where(detected, limits).astype(float)
    return pd.DataFrame({"low": high.where(detected | high.isna(), -np.inf), "high": high})


def exceeded(values: pd.DataFrame, percent: float) -> Bounds:
    """The value that is reached for `percent` of the time."""
    known = values[["low", "high"]].dropna().to_numpy()
    if not len(known):
        return Bounds(math.nan, math.nan)
    rank = max(math.ceil(len(known) * percent / 100 - 1e-9), 1)
    return Bounds(*np.partition(known, -rank, axis=0)[-rank].tolist())


def exceedance(values: pd.DataFrame, levels: NDArray[np.float64]) -> NDArray[np.float64]:
    """The least and the greatest percentage of the time that each level can have been reached."""
    known = np.sort(values[["low", "high"]].dropna().to_numpy(), axis=0)
    return np.array([100 - 100 * np.searchsorted(side, levels) / len(known) for side in known.T])


def medians(values: pd.DataFrame, cycle_s: "pd.Series[Any]", step: pd.Timedelta) -> pd.DataFrame:
    """For every step, low and high; NaN unless rows cover at least half of it."""
    middle = values[["low", "high"]].resample(step).median()
    covered = cycle_s.where(values["high"].notna()).resample(step).sum()
    middle.loc[covered < step.total_seconds() / 2] = np.nan
    return middle
