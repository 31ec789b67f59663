"""agc, squelch and the stereo decoder in float64, from the manual's descriptions."""

import numpy as np
from scipy import ndimage, signal

MARGIN = 8  # borders beyond each end of the samples


class Cells:
    """The borders round samples [channel, time], of which the first has index `first`."""

    def __init__(self, x, rate, seconds, first):
        self.x, self.size, self.index = x, round(seconds * rate), first + np.arange(x.shape[1])
        ends = self.index[[0, -1]] // self.size
        self.borders = self.size * np.arange(ends[0] - MARGIN, ends[1] + MARGIN + 1)

    def at(self, offsets):
        """As [channel, border, offset], with zeros outside the stream."""
        places = self.borders[:, None] + offsets - self.index[0]
        inside = (places >= 0) & (places < len(self.index))
        return self.x[:, np.where(inside, places, 0)] * inside

    def round(self, cells):
        return self.at(np.arange(-cells * self.size, cells * self.size))

    def spread(self, gains):
        return np.array([np.interp(self.index, self.borders, row) for row in gains])


def agc(x, rate, first=0, level=-6, gain=80, hang=0.3, decay=60, link="auto"):
    cells = Cells(x, rate, 0.005, first)
    peaks = np.abs(cells.round(1)).max(2)
    if link == "pairs" or (link == "auto" and np.isrealobj(x) and len(x) % 2 == 0):
        peaks = peaks.reshape(-1, 2, peaks.shape[1]).max(1).repeat(2, 0)
    ages = (cells.borders[:, None] - cells.borders) / rate
    weights = np.where(ages < 0, 0, 10 ** (-decay / 20 * np.maximum(ages - hang, 0)))
    held = (peaks[:, None] * weights).max(2)
    return x * cells.spread(10 ** (level / 20) / np.maximum(held, 10 ** ((level - gain) / 20)))


def _periodicity(cells, rate, dc):
    stride = round(rate / 8000)
    least, most = (int(seconds * rate / stride + 0.5) for seconds in (0.0025, 0.015))
    points = 4 * cells.size // stride
    x = cells.at(stride * (np.arange(points + most) - (points + most) // 2))
    x = (x != 0) * (x - dc) / np.maximum(np.abs(x - dc), 1e-300)
    lagged = np.lib.stride_tricks.sliding_window_view(x, points, 2)[:, :, least:]
    correlations = np.einsum("cbln,cbn->cbl", lagged, x[..., :points].conj()) / points
    return (np.abs(correlations) if np.iscomplexobj(x) else correlations).max(2)


def squelch(x, rate, first=0, threshold=0.4, level=None, hang=None):
    cells = Cells(x, rate, 0.01, first)
    frames = cells.round(2)
    power = np.mean(np.abs(frames) ** 2, 2)
    if level is not None:
        is_over = power > 10 ** (level / 10)
    elif np.isrealobj(x):
        is_over = _periodicity(cells, rate, frames.mean(2, keepdims=True)) > threshold
    else:
        ratio = np.abs(frames).mean(2) ** 2 / np.maximum(power, 1e-300)
        constancy = (ratio - np.pi / 4) / (1 - np.pi / 4)
        is_over = np.maximum(constancy, _periodicity(cells, rate, 0)) > threshold
    usual = 0 if np.iscomplexobj(x) and level is None else 0.3
    held = round(100 * (usual if hang is None else hang))
    ages = (cells.borders[:, None] - cells.borders) // cells.size
    counts = (ages <= held) & (ages >= (-4 if held else 0))
    is_sure = ndimage.binary_erosion(is_over, np.ones((1, 3)))
    return x * cells.spread((is_sure[:, None] & counts).any(2).astype(float))


def stereo(multiplex, rate, first, taps):
    cells = Cells(multiplex, rate, 0.005, first)
    offsets = np.arange(-cells.size, cells.size)

    def oscillator(index):
        return np.exp(2j * np.pi * (19_000 * index % rate) / rate)

    window = signal.get_window("hann", 2 * cells.size)
    mixed = cells.round(1) * oscillator(cells.borders[:, None] + offsets).conj()
    pilot = ndimage.uniform_filter1d(2 * mixed @ window / window.sum(), 3, 1)
    weight = np.clip(np.abs(pilot) / 0.02 - 1, 0, 1) / np.sinc(38_000 / rate)
    doubled = cells.spread(weight * np.exp(2j * np.angle(pilot))) * oscillator(2 * cells.index)
    both = multiplex[:, None] * (1 - 2 * np.array([1, -1])[:, None] * doubled.imag[:, None])
    return signal.lfilter(taps, 1, both.reshape(-1, multiplex.shape[1]))


def broadcast(left, right, rate, pilot=0.09, pilot_hz=19_000):
    """FM stereo as ITU-R BS.450 has it. The channels are functions of time."""
    t = np.arange(16 * round(0.4 * rate)) / (16 * rate)
    theta = 2 * np.pi * pilot_hz * t + 1
    sums, differences = (left(t) + right(t)) / 2, (left(t) - right(t)) / 2
    multiplex = 0.9 * (sums + differences * np.sin(2 * theta)) + pilot * np.sin(theta)
    return 0.5 * np.exp(2j * np.pi * 75e3 * np.cumsum(multiplex) / (16 * rate))[::16]
