"""The first screen, with the chance of an opening in each of the next 24 hours; and its scores."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..tables import dates
from . import predictors, scores, style
from .chances import LEADS, History
from .links import Link, has_model, model_chances
from .options import Options
from .page import Page, Shaded, number
from .scores import METHODS, Scores
from .style import BLUE, GREEN, GREY, ORANGE, PURPLE, RED

MOST_DAYS = 400
_SHOWN_CHANCE = 0.1
_BEST_CHANCE = 0.5
_LEAST_OVERLAP = 0.2
_FULL_BIN = 100 * LEADS


class Outlook(NamedTuple):
    links: list[Link]
    hours: pd.DatetimeIndex  # The next 24.
    scores: Scores
    without: dict[str, Scores | None]  # Each outside predictor; None if it misses the logs' time.
    chances: Any  # By hour and link. Where that hour was never observed, it is the model's.
    days: Any  # The same: on how many it was observed.
    has_model: Any  # By link.

    @property
    def known(self) -> Any:
        """The chances, with NaN where there is nothing to go by."""
        return np.where((self.days > 0) | self.has_model, self.chances, np.nan)


def history_of(
    links: Sequence[Link], options: Options, outside: pd.DataFrame
) -> tuple[History, Any]:
    """The links are in order of frequency. It also gives its hours since 1970."""
    last = max(link.opens.index[-1] for link in links if len(link.opens))
    first = max(
        min(link.opens.index[0] for link in links if len(link.opens)), last - 24 * MOST_DAYS
    )
    hours = np.arange(first // 24 * 24, (last + LEADS) // 24 * 24 + 24)
    opens = np.stack([link.opens.reindex(hours).to_numpy(np.float32) for link in links], 1)
    strengths = np.stack([link.strengths.reindex(hours).to_numpy(np.float32) for link in links], 1)
    bands, _ = pd.factorize(np.array([link.band for link in links]))
    targets, _ = pd.factorize(np.array([link.target.partition("@")[0] for link in links]))

    # A quantity may help the high bands as it harms the low ones.
    octaves = np.nan_to_num(np.log2([link.mhz / 14 for link in links])).clip(-3, 2)
    extra = np.zeros((*opens.shape, 2 * outside.shape[1]), np.float32)
    for i, (_, values) in enumerate(outside.items()):
        extra[..., 2 * i] = predictors.departures(values, hours)[:, None]
        extra[..., 2 * i + 1] = extra[..., 2 * i] * (octaves - octaves.mean())
    model = model_chances(links, hours, options.locator, options.ssn)
    return History(opens, strengths, model, bands, targets, extra), hours


def make(links: Sequence[Link], options: Options, outside: pd.DataFrame) -> Outlook | None:
    if not any(len(link.opens) for link in links):
        return None
    links = sorted(links, key=lambda link: np.nan_to_num(link.mhz) // 0.5)
    history, hours = history_of(links, options, outside)
    seen = np.isfinite(history.opens)
    without: dict[str, Scores | None] = {}
    for i, name in enumerate(outside):
        others = np.delete(history.outside, [2 * i, 2 * i + 1], -1)
        is_known = np.mean(history.outside[seen.any(1), 0, 2 * i] != 0) >= _LEAST_OVERLAP
        without[str(name)] = scores.score(history._replace(outside=others)) if is_known else None
    made, ahead = scores.score(history), np.flatnonzero(seen.any(1))[-1] + 1 + np.arange(LEADS)
    days = seen.reshape(-1, 24, len(links)).sum(0)[ahead % 24]
    chances = np.where(days > 0, made.ahead, history.model[ahead])
    modelled = np.array([bool(options.locator) and has_model(link) for link in links])
    return Outlook(links, dates.of_hours(hours[ahead]), made, without, chances, days, modelled)


def verdict(made: Scores) -> str:
    if made.days < scores.LEAST_DAYS:
        return "Its skill is unknown, since there are too few days to score it on."
    best = 1 + int(made.brier[1:].argmin())
    errors, name = made.squares.sum(2), METHODS[best].lower()
    if not scores.is_clearly_less(errors[:, 0], errors[:, best]):
        plainly = ", the share of recent days that were open" * (name == "climatology")
        return f"It has no skill on these logs: it has done no better than {name}{plainly}."
    gain = 100 * (1 - made.brier[0] / made.brier[best])
    return (
        f"Over {made.days} days its Brier score has been {gain:.0f} % better "
        f"than that of the best simple forecast, which is {name}."
    )


def _best_bands(page: Page, outlook: Outlook, titles: list[str]) -> None:
    by_target: dict[str, list[int]] = {}
    for i, link in enumerate(outlook.links):
        by_target.setdefault(link.target.partition("@")[0], []).append(i)
    if len(by_target) == len(outlook.links):
        return

    def cell(own: list[int], lead: int) -> Shaded:
        chances = known[lead, own]
        likely = np.flatnonzero(chances >= max(_BEST_CHANCE, chances.max() - 0.1))
        best = own[likely[-1] if len(likely) else chances.argmax()]
        band = outlook.links[best].band.removesuffix(" m") + "*" * int(not outlook.days[lead, best])
        return Shaded(band if known[lead, best] >= _SHOWN_CHANCE else "", known[lead, best])

    known = np.nan_to_num(outlook.known)
    rows: Any = (
        [name, *(cell(own, lead) for lead in range(LEADS))]
        for name, own in by_target.items()
        if known[:, own].max() >= _SHOWN_CHANCE
    )
    page.heading("The best band, in metres")
    page.table(["To", *titles], rows, is_grid=True)
    page.text(
        "A darker cell is likelier, and the next table has the numbers. Of bands that are about as "
        "likely, it names the one of highest frequency."
    )
    page.heading("Every band, in per cent")


def _percent(chance: float, days: int) -> Shaded:
    if np.isnan(chance):
        return Shaded("–", 0)
    return Shaded(f"{100 * min(chance, 0.99):.0f}" + "*" * int(not days), min(chance, 0.99))


def add(page: Page, outlook: Outlook, options: Options) -> None:
    links, ahead, hours = outlook.links, outlook.known, outlook.hours
    page.section("The next 24 hours")
    page.text(
        f"The chance of an opening in each hour of UTC from {hours[0]:%Y-%m-%d %H:%M}, where the "
        f"logs end. {verdict(outlook.scores)}"
        + " Give --locator, so that it can start from the physical model." * (not options.locator)
        + " A * marks an hour at which that band was never observed, and gives the model alone."
        * bool(((outlook.days == 0) & outlook.has_model).any())
    )
    titles = [f"{hour:%H}" for hour in hours]
    _best_bands(page, outlook, titles)
    shown = [
        i for i, link in enumerate(links) if link.is_beacon or (ahead[:, i] >= _SHOWN_CHANCE).any()
    ]
    page.table(
        ["Band and path (%)", *titles],
        (
            [
                f"{links[i].band}, {links[i].target}",
                *map(_percent, ahead[:, i], outlook.days[:, i]),
            ]
            for i in shown
        ),
        is_grid=True,
    )
    page.text(
        "A region, or a beacon on HF, is open when it is heard. A beacon above HF is open when it "
        f"is {options.opening:g} dB over its median."
        + f" Regions that stay under {100 * _SHOWN_CHANCE:.0f} % are left out."
        * (len(shown) < len(links))
        + " A dash is an hour that was never observed." * bool(np.isnan(ahead[:, shown]).any())
        + " All the chances are in forecast.csv."
    )
    rows = pd.DataFrame([link[:2] for link in links], columns=["band", "target"])
    rows = pd.DataFrame({"utc": hours.strftime("%Y-%m-%dT%H:%M:%SZ")}).merge(rows, how="cross")
    page.attach(
        "forecast.csv",
        rows.assign(chance=outlook.chances.ravel().round(3), days=outlook.days.ravel()),
    )


def _score_figure(made: Scores) -> Figure:
    figure = Figure((style.WIDTH_IN, 3.1), layout="constrained")
    by_lead, reliability = figure.subplots(1, 2, width_ratios=[1.5, 1])
    brier = made.squares.sum(0) / made.counts.sum(0)
    for name, errors, colour in zip(METHODS, brier, (RED, GREY, PURPLE, BLUE, GREEN), strict=True):
        by_lead.plot(
            np.arange(1, LEADS + 1),
            errors,
            color=colour,
            label=name,
            lw=1.8 if colour == RED else 1,
        )
    by_lead.set(
        title="Out of sample", xlabel="Lead (h)", ylabel="Brier score", xticks=[1, 6, 12, 18, 24]
    )
    by_lead.set_ylim(0, max(1.1 * brier.max(), 0.01))
    bins = made.reliability
    is_full = bins["count"] >= _FULL_BIN
    reliability.plot([0, 100], [0, 100], color=GREY, linestyle="--")
    reliability.fill_between([0, 100], [-10, 90], [10, 110], color=style.PALE, alpha=0.5, lw=0)
    reliability.plot(
        *100 * bins[is_full][["stated", "happened"]].T.to_numpy(),
        "o-",
        color=RED,
        markersize=4,
        clip_on=False,
    )
    if not is_full.all():
        few: Any = {"color": ORANGE, "markerfacecolor": "none", "markersize": 4, "clip_on": False}
        label = f"Under {_FULL_BIN // LEADS} hours"
        reliability.plot(
            *100 * bins[~is_full][["stated", "happened"]].T.to_numpy(), "o", **few, label=label
        )
    reliability.set(title="Reliability", xlabel="Stated chance (%)", ylabel="Was open (%)")
    reliability.set(xlim=(0, 100), ylim=(0, 100), aspect="equal")
    style.legend(figure)
    return figure


def add_scores(page: Page, outlook: Outlook) -> None:
    made = outlook.scores
    page.section("Scores of the forecast")
    page.text(verdict(made))
    if made.days:
        page.figure(
            "forecast scores",
            _score_figure(made),
            "Each forecast was made again at every past hour, from earlier hours alone. The Brier "
            "score is the mean squared error of the chance, so less is better. The grey band is "
            "within 10 points of the truth.",
        )
        page.table(
            ["Method", "Brier score, 1 to 24 h", "The forecast's gain (%)"],
            (
                [
                    name,
                    f"{brier:.4f}",
                    number(100 * (1 - made.brier[0] / brier) if i and brier else np.nan, "+.0f"),
                ]
                for i, (name, brier) in enumerate(zip(METHODS, made.brier, strict=True))
            ),
        )
        page.text(
            f"All are scored on the same {made.counts[:, 0].sum():,.0f} observed hours of paths. "
            "Persistence repeats the latest hour, and climatology is the share of the last 30 days "
            "at that hour."
        )
    if outlook.without:
        page.heading("Outside predictors")
        page.table(
            ["Predictor", "Brier score without it", "With it", "Did it help?"],
            (
                [
                    name,
                    f"{(other or made).brier[0]:.4f}",
                    f"{made.brier[0]:.4f}",
                    has_helped(made, other),
                ]
                for name, other in outlook.without.items()
            ),
        )


def has_helped(made: Scores, without: Scores | None) -> str:
    if not without:
        return "It has too few values from the time of the logs"
    if made.days < scores.LEAST_DAYS:
        return "Too few days to tell"
    return (
        "Yes"
        if scores.is_clearly_less(*(s.squares[:, 0].sum(1) for s in (made, without)))
        else "No"
    )
