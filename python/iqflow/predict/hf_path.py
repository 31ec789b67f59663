"""One path on HF, by band and hour."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..propagation import hf, ionosphere, sphere
from ..report import style
from ..report.page import Page, Shaded
from .grid import as_rows
from .options import Options

_HOURS = np.arange(24)
_GROUND_WAVE_KM = 175
_BETTER_BY = 0.25


def _figure(title: str, names: list[str], muf: Any, fields: Any, chances: Any) -> Figure:
    height_in = 0.3 + 0.16 * len(names)
    figure, (top, *panels) = style.panels(title, 1.2, height_in, height_in)
    top.plot(_HOURS, muf, "o-", color=style.RED, markersize=2.5, lw=1.2)
    top.set(ylabel="MUF (MHz)", ylim=(0, 1.1 * muf.max()))
    scales: Any = [
        (100 * chances, "Chance\n(%)", {"vmin": 0, "vmax": 100, "cmap": "Blues"}),
        (fields, "Field\n(dBµV/m)", {"vmin": fields.max() - 60, "cmap": "Greens"}),
    ]
    for axes, (values, label, colours) in zip(panels, scales, strict=True):
        mesh = axes.pcolormesh(
            np.arange(25) - 0.5,
            np.arange(len(names) + 1) - 0.5,
            values,
            **colours,
            **style.SEAMLESS,
        )
        figure.colorbar(mesh, label=label, pad=0.02, aspect=10)
        axes.set_yticks(range(len(names)), names)
        axes.invert_yaxis()
        axes.grid(False)
    panels[-1].set(xlabel="Hour (UTC)", xticks=range(0, 24, 3))
    return figure


def _print_rows(title: str, rows: dict[str, Any]) -> None:
    print(f"\n{title}")
    for name, values in rows.items():
        print(f"{name:<11}" + "".join(f"{max(round(value), -99):4}" for value in values))


def _sky(options: Options, is_long: bool) -> tuple[Any, hf.Sky]:
    assert options.to
    ends = (sphere.point(*place[1:]) for place in (options.start, options.to))
    path = sphere.paths(next(ends), next(ends), is_long)
    return path, hf.sky(path, options.date.month, _HOURS, ionosphere.OLD_SCALE * options.sunspots)


def _remarks(options: Options, km: float, mhz: Any, chances: Any) -> dict[str, str]:
    if km < _GROUND_WAVE_KM:
        return {"Nearby": "This is the sky wave alone. A ground wave may well make the contact."}
    other = hf.chance(_sky(options, not options.long_path)[1], mhz, options.link)
    is_better = (other - chances).max(axis=1) > _BETTER_BY
    names = ", ".join(np.array(list(options.freq))[is_better])
    how = "leave out" if options.long_path else "give"
    return (
        {"Other way": f"It is better at some hours on {names}; {how} --long-path"} if names else {}
    )


def predict(options: Options, page: Page | None) -> None:
    assert options.to
    path, sky = _sky(options, options.long_path)
    names, mhz = list(options.freq), np.array(list(options.freq.values()))[:, None]
    fields = hf.link_field_dbuv(sky, mhz, options.link)
    chances, snr = hf.chance(sky, mhz, options.link), hf.snr_db(sky, mhz, options.link)

    title = f"{options.start.name} to {options.to.name}"
    bearing = round(float(path.bearing)) % 360
    way = "long" if options.long_path else "short"
    facts = {"Path": f"{title}, {path.km:.0f} km on a bearing of {bearing}°, the {way} way"}
    facts |= options.conditions | _remarks(options, float(path.km), mhz, chances)
    for name, fact in facts.items():
        print(f"{name:<11}{fact}")
    _print_rows("Median MUF (MHz)", {"UTC": _HOURS, "MUF": sky.muf})
    _print_rows(
        "Chance of a contact (%)", dict(zip(names, 100 * chances.clip(0, 0.99), strict=True))
    )
    _print_rows("Median field (dBµV/m)", dict(zip(names, fields, strict=True)))
    if not page:
        return
    page.facts(facts)
    rows: Any = (
        [name, *(Shaded(f"{100 * p:.0f}", p) for p in own)]
        for name, own in zip(names, chances.clip(0, 0.99), strict=True)
    )
    page.table(
        ["Chance (%) at UTC", *(f"{hour:02}" for hour in _HOURS)],
        rows,
        is_grid=True,
    )
    page.figure(
        "path",
        _figure(f"{title}, {options.caption}", names, sky.muf, fields, chances),
        "The MUF and the field are the month's medians, and the chance is the share of its days. "
        "The values are in prediction.csv.",
    )
    columns = {
        "utc_hour": _HOURS,
        "mhz": mhz,
        "muf_mhz": sky.muf.round(2),
        "field_dbuv": fields.round(1),
        "snr2500_db": snr.round(1),
        "chance": chances.round(3),
    }
    page.attach("prediction.csv", as_rows(columns))
