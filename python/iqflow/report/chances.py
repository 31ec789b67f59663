"""The chance that a link is open in each of the next 24 hours, learnt from its past.

A link's usual chance at an hour of the day is the share of its recent days, drawn towards the
physical model. A logistic regression for each lead then weighs that against how the link, its band,
its target and all links have lately departed from the usual. It learns at the end of each day.

Arrays are by hour and link. Hour 0 is at midnight, and an hour that was not observed is NaN.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

LEADS = 24
_USUAL_DAYS = 30  # These four are time constants.
_WEIGHT_DAYS = 120
_DEPARTURE_HOURS = 2, 14
_STRENGTH_HOURS = 5
_MODEL_DAYS = 0.1  # For how many observed days the model counts, before that is learnt.
_SETTLED_DAYS, _LEARNT_CASES = 60, 900  # After so many days, each teaches only a sample.


class History(NamedTuple):
    opens: Any  # It has whole days, and ends with at least 24 hours that are yet to come.
    strengths: Any  # In bels; NaN where nothing was heard.
    model: Any
    bands: Any  # These two give each link a number. Those of the bands rise with the frequency.
    targets: Any
    outside: Any  # By hour, link and predictor: what was known at the hour's end.


def later(x: Any, hours: int, fill: float = 0) -> Any:
    return np.concatenate([np.full((hours, *x.shape[1:]), fill, x.dtype), x[: len(x) - hours]])


def _fading_sum(x: Any, steps: float) -> Any:
    sums, kept = x.astype(np.float32), np.float32(np.exp(-1 / steps))
    for before, row in itertools.pairwise(sums):
        row += kept * before
    return sums


def _earlier_days(x: Any, days: float) -> Any:
    return later(_fading_sum(x.reshape(-1, 24, x.shape[1]), days).reshape(x.shape), 24)


def _known(x: Any) -> tuple[Any, Any]:
    return np.isfinite(x).astype(np.float32), np.nan_to_num(x)


def _of_target(history: History) -> tuple[Any, list[Any]]:
    """The usual chance, and the features of an hour that is forecast. They use nothing of the 23
    hours before it."""
    (seen, opens), model = _known(history.opens), history.model.clip(0.02, 0.98)
    hits, tries = _earlier_days(opens, _USUAL_DAYS), _earlier_days(seen, _USUAL_DAYS)

    def share(hits: Any, tries: Any) -> Any:
        return ((hits + _MODEL_DAYS * model) / (tries + _MODEL_DAYS)).clip(0.005, 0.995)

    usual = share(hits, tries)
    next_hours = share(*(sums + later(sums, 1) + later(sums, 23) for sums in (hits, tries)))
    is_near = (history.targets == history.targets[:, None]) & (
        abs(history.bands - history.bands[:, None]) <= 1
    )
    next_bands = share(*(sums @ is_near.astype(np.float32) for sums in (hits, tries)))
    odds = logit(usual)
    views = [
        odds,
        logit(next_hours) - odds,
        logit(next_bands) - odds,
        logit(model) - odds,
        4 * usual - 2,
        np.ones_like(usual),
    ]
    # The first days, when little is known, have weights of their own.
    doubt = 2.5 / (1 + tries)
    lately = _earlier_days(seen * (opens - usual), 2) / (
        _earlier_days(seen * usual * (1 - usual), 2) + 0.5
    )
    return usual, [*views, *(doubt * x for x in views), lately]


def _of_issue(history: History, usual: Any) -> list[Any]:
    """The features of an hour at whose end a forecast is made. A fall has a second weight, since
    storms have no opposite."""
    (seen, opens), (heard, strengths) = _known(history.opens), _known(history.strengths)
    misses, variances = seen * (opens - usual), seen * (usual * (1 - usual) + 0.01)
    times = _earlier_days(heard, _USUAL_DAYS)
    trust = heard * times / (times + 1)
    gains = (
        3 * trust * (strengths - _earlier_days(strengths, _USUAL_DAYS) / (times + 1e-6)).clip(-2, 2)
    )

    found = [misses / (variances + 0.3), seen * (2 * opens - 1)]
    departures = [(misses, variances, hours) for hours in _DEPARTURE_HOURS]
    links = np.arange(opens.shape[1])
    for numbers in links, history.bands, history.targets, 0 * links:
        members = np.eye(numbers.max() + 1, dtype=np.float32)[numbers]
        for sums, counts, hours in [*departures, (gains, trust, _STRENGTH_HOURS)]:
            total, count = (_fading_sum(x @ members, hours) for x in (sums, counts))
            mean = (total / (count + 0.5))[:, numbers]
            found += [mean, np.minimum(mean, 0)]
    return found + list(np.moveaxis(history.outside, -1, 0))


def hindcasts(history: History) -> Iterator[Any]:
    """For each day, by lead, hour and link, the chances that were given 1 to 24 hours before."""
    usual, of_target = _of_target(history)
    features, split, links = of_target + _of_issue(history, usual), len(of_target), usual.shape[1]
    leads = np.arange(1, LEADS + 1)
    weights = np.zeros((LEADS, len(features), 1), np.float32)
    weights[:, 0] = 1  # Which on the first day gives the model alone.
    older, prior = weights, (30 + 2 * links) * np.eye(len(features))
    precision = np.tile(prior, (LEADS, 1, 1))
    x = np.empty((LEADS, 24, links, len(features)), np.float32)
    rows = x.reshape(LEADS, 24 * links, -1)
    is_made_today = (np.arange(24) >= leads[:, None] - 1)[..., None]
    today, learnt_days = np.zeros_like(x[0]), 0
    rng = np.random.default_rng(0)
    for first in range(0, len(usual), 24):
        yesterday, today = today, np.stack([f[first : first + 24] for f in features], -1)
        x[..., :split] = today[..., :split]
        both = np.concatenate([yesterday[..., split:], today[..., split:]])
        for lead in leads:
            x[lead - 1, ..., split:] = both[24 - lead : 48 - lead]
        odds = [(rows @ w).reshape(x.shape[:-1]) for w in (weights, older)]
        yield expit(np.where(is_made_today, *odds))

        opens, older = history.opens[first : first + 24].ravel(), weights
        if len(seen := np.flatnonzero(np.isfinite(opens))):
            kept = np.exp(-1 / min(2 * learnt_days + 2, _WEIGHT_DAYS))
            precision = prior + kept * (precision - prior)
            if learnt_days > _SETTLED_DAYS:
                seen = np.sort(rng.permutation(seen)[:_LEARNT_CASES])
            steps = 6 if learnt_days < 10 else 1
            weights, precision = _learn(
                rows.take(seen, 1), opens[seen, None], weights, precision, steps
            )
            learnt_days += 1


def _learn(rows: Any, opens: Any, start: Any, precision: Any, steps: int) -> tuple[Any, Any]:
    """Laplace's approximation to the weights after these hours, by Newton's method."""
    weights, across = start, rows.transpose(0, 2, 1)
    for _ in range(steps):
        chances = expit(rows @ weights)
        curvature = precision + across @ (rows * (chances * (1 - chances) + np.float32(0.01)))
        slope = across @ (opens - chances) - precision @ (weights - start)
        step = np.linalg.solve(curvature, slope).astype(np.float32)
        change = np.sqrt(((rows @ step) ** 2).mean(1, keepdims=True))
        weights = weights + step / np.maximum(change / 0.7, 1)  # A longer step overshoots.
    return weights, curvature
