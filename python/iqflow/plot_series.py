"""Draws samples and frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from .array_adapters import to_host
from .errors import InvalidError
from .plot_axes import label, legend, start, time_name
from .series import Axis, Frames, Samples, Series
from .thinning import Floats, Tile, extremes, mosaic

STRETCHES = 4000  # of a line: more than a figure has pixels
SILENCE_DB = -300


def _choose(series: Series, count: int, channel: int | None) -> list[int]:
    if len(series) == 0:
        raise InvalidError(f"there is nothing to plot in this result of '{series.stage}'")
    series.check_axes()
    if channel is not None and channel not in range(count):
        raise InvalidError(f"channel is {channel!r}, but must be from 0 to {count - 1}")
    return list(range(count)) if channel is None else [channel]


def _title(series: Series, chosen: list[int], count: int) -> str:
    return f"{series.stage}, channel {chosen[0]}" if len(chosen) < count else series.stage


def _time_name(series: Series) -> str:
    return time_name(series.segments[0].utc, series.segments[0].start_s)


def _line(ax: Axes, pieces: Sequence[tuple[Floats, Floats]], name: str | None) -> None:
    """One line, which is broken between its pieces."""
    total = sum(len(x) for x, _ in pieces)
    xs: list[Any] = []
    ys: list[Any] = []
    for x, y in pieces:
        kept = extremes(y, 1 + STRETCHES * len(x) // total)
        xs += [[np.nan], x[kept]]
        ys += [[np.nan], y[kept]]
    style = "." if total == len(pieces) else "-"
    ax.plot(np.concatenate(xs[1:]), np.concatenate(ys[1:]), style, lw=0.8, alpha=0.7, label=name)
    ax.margins(x=0)


def plot_samples(samples: Samples, ax: Axes | None, channel: int | None) -> Axes:
    count = len(samples.offset_hz)
    chosen = _choose(samples, count, channel)
    ax = start(ax, _title(samples, chosen, count))
    parts = [(p.time_s, to_host(p.data).reshape(len(p), count)) for p in samples.split()]
    is_complex = np.iscomplexobj(parts[0][1])
    if is_complex and len(chosen) == 1:
        _line(ax, [(t, x[:, chosen[0]].real) for t, x in parts], "I")
        _line(ax, [(t, x[:, chosen[0]].imag) for t, x in parts], "Q")
    else:
        for c in chosen:
            pieces = [(t, abs(x[:, c]) if is_complex else x[:, c]) for t, x in parts]
            _line(ax, pieces, f"channel {c}")
    label(ax.xaxis, _time_name(samples), "s")
    label(ax.yaxis, "magnitude" if is_complex and len(chosen) > 1 else "amplitude", "")
    legend(ax)
    return ax


def _levels(part: Frames, channel: int, count: int) -> NDArray[Any]:
    data = to_host(part.data[:, channel] if count > 1 else part.data)
    if np.iscomplexobj(data):
        return 20 * np.log10(np.maximum(abs(data), 10 ** (SILENCE_DB / 20)))
    return data


def _is_tuned(frames: Frames) -> bool:
    return not any(np.isnan(segment.freq_hz) for segment in frames.segments)


def _places(part: Frames, axis: Axis, channel: int, is_tuned: bool) -> Floats:
    if axis.name != "frequency":
        return axis.values
    return np.atleast_2d(part.freq_hz if is_tuned else part.offset_hz)[channel]


def _edges(middles: Floats) -> Floats:
    half = (middles[1] - middles[0]) / 2 if len(middles) > 1 else 0.5
    return np.append(middles - half, middles[-1] + half)


def _row_edges(part: Frames) -> Floats:
    """A correction of the clock may set a row back, but the edges must not fall."""
    time_s = part.time_s
    return np.maximum.accumulate(np.append(time_s, time_s[-1] + part.segments[0].step_s))


def _image(ax: Axes, tiles: list[Tile], level_name: str) -> None:
    # A cell must be no smaller than a pixel, also once the colour bar has taken its room.
    box = ax.get_window_extent()
    image, ys, xs = mosaic(tiles, max(int(0.85 * box.height), 1), max(int(0.7 * box.width), 1))
    heard = image[image > SILENCE_DB + 1]
    floor = float(np.percentile(heard, 5)) if heard.size else None
    drawn = ax.imshow(
        image,
        extent=(xs[0], xs[-1], ys[0], ys[-1]),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        vmin=floor,
    )
    ax.figure.colorbar(drawn, ax=ax, label=level_name)


def _label_scales(ax: Axes, side: str, scales: list[Axis], is_tuned: bool) -> None:
    """A second scale of the dimension, such as range beside delay, stands opposite the first."""
    own, other = scales[0], scales[-1]
    name = "offset from the centre" if own.name == "frequency" and not is_tuned else own.name
    label(getattr(ax, f"{side}axis"), name, own.unit)
    if other is not own and len(own.values) > 1:
        slope = (other.values[-1] - other.values[0]) / (own.values[-1] - own.values[0])
        shift = other.values[0] - slope * own.values[0]
        opposite = getattr(ax, f"secondary_{side}axis")(
            "top" if side == "x" else "right",
            functions=(lambda v: slope * v + shift, lambda v: (v - shift) / slope),
        )
        label(getattr(opposite, f"{side}axis"), other.name, other.unit)


def plot_frames(frames: Frames, ax: Axes | None, channel: int | None) -> Axes:
    scales: dict[int, list[Axis]] = {}
    for axis in frames.axes.values():
        scales.setdefault(axis.dimension, []).append(axis)
    count = frames.data.shape[1] if min(scales) == 2 else 1
    chosen = _choose(frames, count, channel)
    *others, across = scales.values()
    parts, is_tuned = frames.split(), _is_tuned(frames)
    is_complex = np.iscomplexobj(to_host(frames.data[:0]))
    level_name = "Magnitude (dB)" if is_complex else f"Level ({frames.unit})"

    # A sweep with one row for each centre is a single spectrum too.
    if not others and (len(frames) == 1 or frames.segments[0].step_s == 0):
        ax = start(ax, _title(frames, chosen, count))
        for c in chosen:
            pieces = [(_places(p, across[0], c, is_tuned), _levels(p, c, count)[0]) for p in parts]
            _line(ax, pieces, f"channel {c}" if count > 1 else None)
        ax.set_ylabel(level_name)
        legend(ax)
    else:
        c, title = chosen[0], _title(frames, chosen[:1], count)
        is_held = others and len(frames) > 1
        ax = start(ax, f"{title}, highest of {len(frames)} frames" if is_held else title)
        tiles = []
        for part in parts:
            levels, xs = _levels(part, c, count), _edges(_places(part, across[0], c, is_tuned))
            if others:
                ys = _edges(_places(part, others[0][0], c, is_tuned))
                tiles.append((levels.max(axis=0), ys, xs))
            else:
                tiles.append((levels, _row_edges(part), xs))
        _image(ax, tiles, level_name)
        if others:
            _label_scales(ax, "y", others[0], is_tuned)
        else:
            label(ax.yaxis, _time_name(frames), "s")
    _label_scales(ax, "x", across, is_tuned)
    return ax
