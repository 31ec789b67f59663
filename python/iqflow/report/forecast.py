"""The next hours' level from the path's own history, scored against persistence.

The forecast is the median of that hour of the day over the last 30 days, plus a share of how far
the latest hour stood from its own such median. Least squares gives the share for each lead.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from . import censored
from .beacons import HISTORY, Beacon

HOUR = pd.Timedelta(hours=1)
LEADS = range(1, 7)
LEAST_DAYS = 3  # For the median of an hour of the day.
LEAST_FITTED = 24
LEAST_SCORED = 48


class Forecast(NamedTuple):
    hourly: pd.DataFrame  # The history, as low and high.
    table: pd.DataFrame  # For each lead in hours: utc, level, rms, persistence_rms and scored.
    limits: float  # The share of hours that are upper limits, and were taken at the limit.


def hindcast(hourly: "pd.Series[Any]") -> pd.DataFrame:
    """For each hour and lead, the forecast that could be made when that hour ended."""
    hours = pd.date_range(hourly.index[0], hourly.index[-1] + LEADS[-1] * HOUR, freq=HOUR)
    level = hourly.reindex(hours)
    usual = level.groupby(hours.hour).transform(
        lambda days: days.shift().rolling(HISTORY.days, min_periods=LEAST_DAYS).median()
    )
    anomaly = level - usual
    forecasts = {}
    for lead in LEADS:
        product = anomaly * anomaly.shift(lead)
        square = (anomaly.shift(lead) ** 2).where(product.notna())
        share = product.fillna(0).cumsum() / (square.fillna(0).cumsum() + 1e-9)
        fitted = product.notna().cumsum() >= LEAST_FITTED
        forecasts[lead] = usual.shift(-lead) + share.clip(0, 1).where(fitted) * anomaly
    return pd.DataFrame(forecasts).reindex(hourly.index)


def score(hourly: "pd.Series[Any]", forecasts: pd.DataFrame) -> pd.DataFrame:
    """Both errors are taken over the same hours."""
    rows = {}
    for lead in LEADS:
        truth = hourly.shift(-lead)
        errors = pd.DataFrame({"rms": forecasts[lead] - truth, "persistence_rms": hourly - truth})
        errors = errors.dropna()
        rows[lead] = {**((errors**2).mean() ** 0.5).to_dict(), "scored": len(errors)}
    return pd.DataFrame.from_dict(rows, orient="index")


def make(beacon: Beacon) -> Forecast | str:
    """The forecast, or why there is none."""
    hourly = censored.medians(beacon.level, beacon.rows["cycle_s"], HOUR)
    known = hourly.dropna()
    too_little = (
        f"There is too little history for a forecast: {len(known)} observed hours. It needs "
        f"{LEAST_SCORED} past forecasts to score at each lead, which takes about a week."
    )
    if known.empty:
        return too_little
    limits = float(np.isinf(known["low"]).mean())
    if limits > 0.5:
        return (
            f"There is too little history for a forecast: in {100 * limits:.0f} % of the hours the "
            "median is only an upper limit."
        )
    hourly = hourly.loc[: known.index[-1]]
    forecasts = hindcast(hourly["high"])
    table = score(hourly["high"], forecasts)
    table["level"] = forecasts.iloc[-1]
    table["utc"] = [known.index[-1] + lead * HOUR for lead in LEADS]
    table = table[table["level"].notna() & (table["scored"] >= LEAST_SCORED)]
    return Forecast(hourly, table, limits) if len(table) else too_little
