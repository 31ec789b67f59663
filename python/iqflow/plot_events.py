"""Draws events, as one of their fields against another."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from numpy.typing import NDArray

from .errors import InvalidError
from .events import Events
from .options import check_name
from .plot_axes import MOST_IN_LEGEND, label, legend, start, time_name
from .thinning import distinct

MOST_UNTHINNED = 20_000
CELLS = 500  # to a side, when there are more

# Where events have no extent in frequency, the first of these is drawn against time.
_MEASURES = ("shift_hz", "delay_s", "delay_spread_s", "snr2500_db", "score", "ratio")
_GROUPS = ("label", "beacon", "kind", "channel")
_UNITS = {
    "dbfs_hz": "dBFS/Hz",
    "hz_min": "Hz/min",
    "hz_s": "Hz/s",
    "hz": "Hz",
    "s": "s",
    "km": "km",
    "db": "dB",
    "dbfs": "dBFS",
}
_NAMES = {
    "freq": "frequency",
    "offset": "offset from the centre",
    "snr": "SNR",
    "snr2500": "SNR in 2500 Hz",
}


def _usual_fields(columns: dict[str, NDArray[Any]]) -> tuple[str, str]:
    """Those of a map or a waterfall where they fit, so that the events can be drawn over it."""
    if "delay_s" in columns and "doppler_hz" in columns:
        return "doppler_hz", "delay_s"
    measures = [name for name in _MEASURES if name in columns]
    if measures and "bandwidth_hz" not in columns and "message" not in columns:
        return "time_s", measures[0]
    return "freq_hz" if "freq_hz" in columns else "offset_hz", "time_s"


def _label(axis: Axis, field: str, events: Events) -> None:
    suffix = next((suffix for suffix in _UNITS if field.endswith(f"_{suffix}")), "")
    name = field.removesuffix(f"_{suffix}")
    if field == "time_s" and "utc" in events.columns and len(events):
        name = time_name(events.columns["utc"][0], events.columns["time_s"][0])
    label(axis, _NAMES.get(name, name.replace("_", " ")), _UNITS.get(suffix, ""))


def _numbers(events: Events, field: str) -> NDArray[np.float64]:
    check_name("field", field, events.columns)
    if events.columns[field].dtype.kind not in "biuf":
        raise InvalidError(f"the field '{field}' does not hold numbers")
    return events.columns[field].astype(float)


def _groups(events: Events) -> dict[str | None, NDArray[np.bool_]]:
    for field in _GROUPS:
        if field in events.columns:
            column, prefix = events.columns[field], "channel " if field == "channel" else ""
            if len(values := set(column.tolist())) <= MOST_IN_LEGEND:
                return {f"{prefix}{value}": column == value for value in sorted(values, key=str)}
    return {None: np.ones(len(events), bool)}


def plot_events(events: Events, ax: Axes | None, x: str | None, y: str | None) -> Axes:
    usual_x, usual_y = _usual_fields(events.columns)
    x, y = x or ("time_s" if y not in (None, usual_y) else usual_x), y or usual_y
    places = [_numbers(events, x), _numbers(events, y)]
    has_boxes = x in ("freq_hz", "offset_hz") and y == "time_s" and "bandwidth_hz" in events.columns
    if has_boxes:
        places += [np.nan_to_num(_numbers(events, f)) for f in ("bandwidth_hz", "duration_s")]
    is_overlay = ax is not None and bool(ax.images)
    ax = start(ax, f"{events.stage}, {len(events)} event{'' if len(events) == 1 else 's'}")

    for name, is_member in _groups(events).items():
        shown = np.array(places)[:, is_member & np.isfinite(places).all(axis=0)]
        if shown.shape[1] > MOST_UNTHINNED:
            # The longest and widest box of each cell stands for the others.
            shown = shown[:, np.argsort(-shown[2] * shown[3])] if has_boxes else shown
            shown = shown[:, distinct(list(shown[:2]), CELLS)]
        style: dict[str, Any] = {"scalex": not is_overlay, "scaley": not is_overlay}
        (marks,) = ax.plot(*shown[:2], "o", ms=4, mec="white", mew=0.4, label=name, **style)
        if has_boxes:
            centre, begin, width, length = shown[:, :, None]
            xs = centre + width * np.array([-0.5, 0.5, 0.5, -0.5, -0.5, np.nan])
            ys = begin + length * np.array([0, 0, 1, 1, 0, np.nan])
            colour = "white" if is_overlay and name is None else marks.get_color()
            ax.plot(xs.ravel(), ys.ravel(), color=colour, lw=0.8, **style)
    _label(ax.xaxis, x, events)
    _label(ax.yaxis, y, events)
    legend(ax)
    return ax
