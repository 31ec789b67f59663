"""The overview of all beacons, and a section for each of the liveliest."""

import math

import numpy as np

from . import (
    beacon_plots,
    censored,
    forecast,
    geometry,
    hf_plots,
    links,
    logs,
    model,
    ncdxf,
    openings,
    style,
)
from .beacon_study import USUAL_HEIGHT_M, Study, course
from .beacons import HISTORY, Beacon
from .options import Options
from .page import Link, Page, number
from .style import duration

PERCENTS = (99, 90, 50, 10, 1)
WORTHWHILE_DB = 0.1


def path_facts(beacon: Beacon, options: Options) -> dict[str, str]:
    entry, facts = beacon.listed, {"Frequency": number(beacon.hz / 1e6, ".9g", "MHz")}
    if entry and entry.keying:
        facts["Keying"] = entry.keying
    if not entry or not entry.site:
        return facts | {"Path": "Unknown: the beacon list gives no locator for this call"}
    if not options.locator:
        return facts | {"Path": f"From {entry.site.name}; give --locator for its length"}
    km, bearing = course(beacon, options)
    if km < 1:
        return facts | {"Path": f"Both ends are at {entry.site.name}; finer locators would tell"}
    facts["Path"] = (
        f"{km:.0f} km from {options.locator.name} to {entry.site.name}, "
        f"on a bearing of {round(bearing) % 360}° from true north"
    )
    if beacon.is_hf:
        return facts
    assumed = math.isnan(entry.height_m)
    height = USUAL_HEIGHT_M if assumed else entry.height_m
    horizon = geometry.horizon_km(options.height, height)
    facts["Radio horizon"] = (
        f"{horizon:.0f} km over a smooth 4/3 earth, for antennas {options.height:g} m high here "
        f"and {height:g} m{' (assumed)' * assumed} there; the path is "
        f"{'within' if km <= horizon else 'beyond'} it"
    )
    loss = geometry.free_space_db(km, beacon.hz)
    most = entry.erp_dbm + model.DIPOLE_DBI + options.gain - loss
    level = f", or {most:.0f} dBm from {10 ** (entry.erp_dbm / 10 - 3):g} W ERP into "
    level = "" if math.isnan(most) else f"{level}{options.gain:g} dBi"
    facts["Free-space bound"] = (
        f"{loss:.1f} dB of loss{level}. This is only a bound, not a prediction: beyond the "
        "horizon the loss is usually tens of dB more."
    )
    return facts


def _row_facts(study: Study) -> dict[str, str]:
    rows, usable = study.shown.rows, study.shown.usable
    damaged = int(rows["damaged"].sum())
    facts = {
        "Period": f"{rows.index[0]:%Y-%m-%d %H:%M} to {style.end_of(rows):%Y-%m-%d %H:%M} UTC",
        "Rows": (
            f"{len(rows):,} of {duration(study.shown.cycle)}: {study.detected:,} detected, "
            f"{usable - study.detected:,} not detected, {damaged:,} damaged, "
            f"{len(rows) - usable - damaged:,} without samples"
        ),
    }
    flags = rows["flags"].to_numpy()
    counts = {flag: np.count_nonzero(flags >> bit & 1) for bit, flag in enumerate(logs.FLAGS)}
    flagged = ", ".join(f"{count:,} {flag}" for flag, count in counts.items() if count)
    return facts | ({"Flags": flagged} if flagged else {})


def _peak(opening: openings.Opening) -> str:
    return f"{'≥ ' * opening.at_least}{opening.peak_db:+.1f}"


def _overview(page: Page, studies: list[Study], anchors: dict[str, str], options: Options) -> None:
    def row(study: Study) -> list[str | Link]:
        beacon, found = study.shown, study.openings.found
        km, bearing = course(beacon, options)
        span_s = (style.end_of(beacon.rows) - beacon.rows.index[0]).total_seconds()
        covered = beacon.rows["cycle_s"][beacon.snr["high"].notna()].sum() / span_s
        judged = study.openings.excess["db"].notna().any()
        return [
            Link(beacon.name, anchors[beacon.name]) if beacon.name in anchors else beacon.name,
            number(beacon.hz / 1e6, ".3f"),
            number(km, ".0f"),
            number(bearing, ".0f"),
            number(100 * min(covered, 1)),
            number(100 * study.detected / beacon.usable if beacon.usable else math.nan),
            *(str(censored.exceeded(beacon.snr, percent)) for percent in (50, 1)),
            str(len(found)) if judged else "–",
            number(study.open_for / forecast.HOUR) if judged else "–",
            _peak(max(found, key=lambda opening: opening.peak_db)) if found else "–",
        ]

    is_hf = studies[0].shown.is_hf
    page.text(
        "A path on HF is open while it is heard."
        if is_hf
        else f"A path above HF is open while it is {options.opening:g} dB over its median."
    )
    titles = ["Beacon", "Frequency (MHz)", "Distance (km)", "Bearing (°)", "Observed (%)"]
    titles += ["Detected (%)", "Median SNR2500 (dB)", "Top 1 % SNR2500 (dB)"]
    page.table(
        [*titles, "Openings", "Open (h)", "Best SNR2500 (dB)" if is_hf else "Best (dB)"],
        map(row, studies),
    )


def _model_scores(page: Page, studies: list[Study], outside: model.Model) -> None:
    def row(name: str, made: model.Comparison) -> list[str]:
        limits = int(made.periods["limit"].sum())
        side = "≤" if made.quantity == "loss" else "≥"
        bounded = limits and not made.relative
        return [
            name,
            f"{len(made.periods) - limits:,} of {duration(made.step)}",
            number(made.bias, "+.1f"),
            number(made.rms),
            f"{limits:,}",
            f"{made.contradicted:,}",
            f"{side} {made.bias_bound:+.1f}" if bounded else "–",
            f"≥ {made.rms_bound:.1f}" if bounded else "–",
        ]

    compared = {study.shown.name: study.comparison for study in studies if study.comparison}
    page.heading(f"Against {outside.path.name}: {model.LABELS[outside.quantity]}")
    titles = ["Beacon", "Periods measured", "Bias (dB)", "Rms error (dB)", "Periods not detected"]
    titles += ["Of those, predicted over the limit", "Bias with them (dB)", "Rms with them (dB)"]
    page.table(titles, (row(name, made) for name, made in compared.items()))
    page.text(
        "An error is the model less the median of the rows from its time until the next "
        "prediction. Leaving out the periods in which a beacon was not detected flatters a model "
        "that predicts too strong a signal, so the last two columns bound the errors over all."
    )
    for why in sorted({made.relative for made in compared.values()} - {""}):
        names = ", ".join(name for name, made in compared.items() if made.relative == why)
        page.text(f"For {names}, {why}. The bias is unknown, and the rms error is without it.")


def _openings(page: Page, study: Study, threshold_db: float) -> None:
    beacon, found = study.shown, study.openings
    page.heading("Openings")
    if found.excess["db"].isna().all():
        page.text("There is too little history to find openings: the median needs 24 hours.")
        return
    excess = found.excess.assign(cycle_s=found.step.total_seconds())
    page.figure(
        f"{beacon.name} openings",
        beacon_plots.openings(beacon, found, threshold_db),
        f"The median level of each {duration(found.step)}, against the median of the "
        f"{HISTORY.days} days before it, or of as many as there are. Openings are shaded. "
        + (style.history_caption(excess) if style.coarse_step(excess) else ""),
    )
    if not found.found:
        page.text(f"The path never stood {threshold_db:g} dB above its median.")
        return
    page.table(
        ["Start (UTC)", "End (UTC)", "Open for", "Peak (dB)", "Peak at (UTC)", "History (d)"],
        (
            [
                f"{opening.start:%Y-%m-%d %H:%M}",
                f"{opening.end:%Y-%m-%d %H:%M}",
                duration(opening.open_for),
                _peak(opening),
                f"{opening.peak_time:%Y-%m-%d %H:%M}",
                number(opening.history / logs.DAY),
            ]
            for opening in found.found
        ),
    )
    if any(opening.at_least for opening in found.found):
        page.text("A peak with ≥ is measured from a median that is only an upper limit.")


def _times_heard(page: Page, study: Study, options: Options) -> None:
    beacon, link, chances = study.shown, study.link, None
    page.heading("Openings")
    if options.locator and links.has_model(link) and len(link.opens):
        day = link.opens.index[len(link.opens) // 2] // 24
        chances = links.model_chances(
            [link], 24 * day + np.arange(24), options.locator, options.ssn
        )[:, 0]
    figure = hf_plots.by_hour(beacon, study.openings, chances)
    page.figure(
        f"{beacon.name} by hour",
        figure,
        "A row counts as heard if most of the five round it were detected.",
    )
    if study.openings.found:
        page.table(
            ["Start (UTC)", "End (UTC)", "Heard for", "Best SNR2500 (dB)"],
            (
                [
                    f"{o.start:%Y-%m-%d %H:%M}",
                    f"{o.end:%Y-%m-%d %H:%M}",
                    duration(o.open_for),
                    _peak(o),
                ]
                for o in study.openings.found
            ),
        )


def _forecast(page: Page, beacon: Beacon) -> None:
    page.heading("Forecast of the level")
    made = forecast.make(beacon)
    if isinstance(made, str):
        page.text(made)
        return
    table = made.table
    page.figure(
        f"{beacon.name} forecast",
        beacon_plots.forecast(beacon, made),
        "The usual level for the hour of the day, plus a share of the latest departure from it. "
        "Persistence repeats the latest hour. Each past forecast was made from the hours before "
        "it alone, and both are scored on the same hours.",
    )
    titles = ["Hour from (UTC)", "Lead (h)", f"Level ({beacon.unit})", "Rms error (dB)"]
    page.table(
        [*titles, "Persistence's rms error (dB)", "Forecasts scored"],
        (
            [f"{row['utc']:%Y-%m-%d %H:%M}", str(lead)]
            + [number(row[key]) for key in ("level", "rms", "persistence_rms")]
            + [f"{row['scored']:,}"]
            for lead, row in table.iterrows()
        ),
    )
    wins = int((table["rms"] + WORTHWHILE_DB <= table["persistence_rms"]).sum())
    page.text(
        f"It has beaten persistence by {WORTHWHILE_DB} dB or more at {wins} of {len(table)} leads. "
        "It knows nothing of "
        "the weather or the sun, so it cannot foresee an opening."
        + f" {100 * made.limits:.1f} % of the hours are upper limits, and were taken at the limit."
        * (made.limits > 0)
    )


def _details(page: Page, study: Study, anchor: str, options: Options) -> None:
    beacon = study.shown
    page.section(beacon.name, anchor)
    page.facts(path_facts(beacon, options) | _row_facts(study))
    if not beacon.usable:
        page.text("No row is usable, so there is nothing to draw.")
        return
    caption = (
        f"{style.history_caption(beacon.rows)} White in the lowest strip is time not observed."
    )
    page.figure(f"{beacon.name} levels", beacon_plots.levels(beacon), caption)
    page.figure(f"{beacon.name} map", beacon_plots.day_map(beacon), "Each cell is one hour.")
    page.heading("Exceedance")
    page.figure(
        f"{beacon.name} exceedance",
        beacon_plots.exceedance(beacon, study.predicted),
        f"The share of all {beacon.usable:,} usable rows, detected or not, that reach each value. "
        f"{study.remark}",
    )
    page.table(
        ["Reached for", *(f"{percent} % of the time" for percent in PERCENTS)],
        (
            [name, *(str(censored.exceeded(values, percent)) for percent in PERCENTS)]
            for name, values in (
                (f"Level ({beacon.unit})", beacon.level),
                ("SNR2500 (dB)", beacon.snr),
            )
        ),
    )
    if beacon.is_hf:
        _times_heard(page, study, options)
    else:
        _openings(page, study, options.opening)
        _forecast(page, study.whole)
    if study.comparison:
        page.heading("Outside model")
        figure = beacon_plots.comparison(beacon, study.comparison)
        page.figure(f"{beacon.name} model", figure, "The errors are tabled under Beacons.")


def _overviews(page: Page, studies: list[Study], anchors: dict[str, str], options: Options) -> None:
    page.section("Beacons")
    for is_hf in (True, False):
        if own := [study for study in studies if study.shown.is_hf == is_hf]:
            _overview(page, own, anchors, options)
    page.text(
        "SNR2500 is the signal over the noise in 2500 Hz. Percentiles include the rows in which a "
        "beacon was not detected, so some are upper limits (<) or ranges. A row is damaged, and "
        f"is left out, if it is over 0.1 % clipped or under {100 * options.min_valid:g} % valid."
    )
    if project := [
        (s.shown, s.openings) for s in studies if s.shown.is_hf and ncdxf.call_of(s.shown.call)
    ]:
        page.figure("NCDXF by hour", hf_plots.ncdxf_chart(project), "Grey was not observed.")
    if len(anchors) < len(studies):
        page.text(
            f"Figures follow for the {len(anchors)} of {len(studies)} beacons that were open the "
            "longest, or else heard the most. Choose others with --beacon, or raise --max-beacons."
        )


def add(page: Page, studies: list[Study], outside: model.Model | None, options: Options) -> None:
    if not studies:
        return
    ranked = sorted(studies, key=lambda study: (study.open_for, study.detected), reverse=True)
    names = {study.shown.name for study in ranked[: max(options.max_beacons, len(options.beacon))]}
    chosen = [study for study in studies if study.shown.name in names]
    anchors = {study.shown.name: page.unique(study.shown.name) for study in chosen}
    _overviews(page, studies, anchors, options)
    if outside:
        _model_scores(page, studies, outside)
    for study in chosen:
        _details(page, study, anchors[study.shown.name], options)
