"""Scores the forecasts that would have been made, beside simpler ones."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .chances import LEADS, History, hindcasts, later

METHODS = ("Forecast", "Persistence", "Same hour yesterday", "Climatology", "Model alone")
BINS = 10
_CLIMATE_DAYS = 30
LEAST_DAYS = 4


class Scores(NamedTuple):
    ahead: Any  # By lead and link, from the last observed hour.
    squares: Any  # The summed squared errors, by day, method and lead.
    counts: Any  # By day and lead.
    reliability: pd.DataFrame  # For each bin of the stated chance: count, stated and happened.

    @property
    def brier(self) -> Any:
        """By method, pooled over the leads."""
        return self.squares.sum((0, 2)) / max(self.counts.sum(), 1)

    @property
    def days(self) -> int:
        return int(self.counts.any(1).sum())


def is_clearly_less(ours: Any, theirs: Any) -> bool:
    """Of daily errors: by 1 %, and by two standard errors, with the days taken as independent."""
    gains = (theirs - ours)[theirs + ours > 0]
    if len(gains) < LEAST_DAYS:
        return False
    return bool(gains.sum() > max(2 * gains.std(ddof=1) * np.sqrt(len(gains)), 0.01 * theirs.sum()))


def _simple_forecasts(opens: Any) -> tuple[Any, Any, Any]:
    """The latest observed hour; and of earlier days at that hour, the latest and the mean."""
    days = pd.DataFrame(opens.reshape(-1, 24 * opens.shape[1]))
    by_day = days.ffill(), days.rolling(_CLIMATE_DAYS, min_periods=1).mean().ffill()
    yesterday, climate = (
        later(x.to_numpy(np.float32).reshape(opens.shape), 24, np.nan) for x in by_day
    )
    return pd.DataFrame(opens).ffill().to_numpy(), yesterday, climate


def score(history: History) -> Scores:
    """An hour is scored only if every method has a forecast for it."""
    opens = history.opens
    latest, yesterday, climate = _simple_forecasts(opens)
    latest = np.concatenate([np.full_like(latest[:LEADS], np.nan), latest])
    last = np.flatnonzero(np.isfinite(opens).any(1))[-1]
    ahead = np.zeros((LEADS, opens.shape[1]))
    squares, counts = (
        np.zeros((len(opens) // 24, len(METHODS), LEADS)),
        np.zeros((len(opens) // 24, LEADS)),
    )
    tally = np.zeros((3, BINS))
    for day, made in enumerate(hindcasts(history)):
        hours = np.arange(24 * day, 24 * day + 24)
        for hour in hours[(hours > last) & (hours <= last + LEADS)]:
            ahead[hour - last - 1] = made[hour - last - 1, hour % 24]
        scored = np.isfinite(opens[hours] + climate[hours])
        truth, stated = opens[hours][scored], made[:, scored]
        held = latest[hours + LEADS - 1 - np.arange(LEADS)[:, None]][:, scored]
        others = (x[hours][scored] for x in (yesterday, climate, history.model))
        for method, chances in enumerate((stated, held, *others)):
            squares[day, method] = ((chances - truth) ** 2).sum(-1)
        counts[day] = len(truth)
        bins = np.minimum(stated * BINS, BINS - 1).astype(int).ravel()
        for row, values in enumerate((None, stated.ravel(), np.tile(truth, LEADS))):
            tally[row] += np.bincount(bins, values, BINS)
    means = tally[1:] / np.maximum(tally[0], 1)
    reliability = pd.DataFrame({"count": tally[0], "stated": means[0], "happened": means[1]})
    return Scores(ahead, squares, counts, reliability[reliability["count"] > 0])
