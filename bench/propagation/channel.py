"""Measures the noise, fades, delays and phase of the channel stage, without its formulas."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from bench.propagation.signals import Reals, Samples

RATE = 1000


@dataclass
class Through:
    """Passes samples, [time] or [time, channel], through a channel."""

    run: Callable[..., object]  # takes the arguments of `iqflow run`, and adds the device
    folder: Path

    def __call__(
        self, x: NDArray[Any], options: str, *flags: object, rate: float = RATE
    ) -> NDArray[Any]:
        source = self.folder / "in.npy"
        np.save(source, x.astype(np.complex64 if np.iscomplexobj(x) else np.float32))
        return self.from_file(source, options, f"--rate={rate}", *flags).astype(x.dtype)

    def from_file(self, source: Path, options: str, *flags: object) -> NDArray[Any]:
        output = self.folder / "out.npy"
        self.run(source, f"channel {options}", "-o", output, "--overwrite", *flags)
        return np.load(output)


def decibels(x: NDArray[Any]) -> float:
    return float(10 * np.log10(np.mean(np.abs(x) ** 2)))


def likeness(a: Samples, b: Samples) -> float:
    return float(abs(np.vdot(a, b)) / np.linalg.norm(a) / np.linalg.norm(b))


def densities(y: NDArray[Any]) -> Reals:
    """In 32 bins across the rate, without the first and the last. Real samples have one side."""
    is_real = not np.iscomplexobj(y)
    return signal.welch(y, RATE, nperseg=32, detrend=False, return_onesided=is_real)[1][1:-1]


def doppler_quartiles(fade: Samples, size: int) -> Reals:
    f, power = signal.welch(fade, RATE, nperseg=size, detrend=False, return_onesided=False)
    f, power = np.fft.fftshift(f), np.fft.fftshift(power)
    return np.interp([0.25, 0.5, 0.75], np.cumsum(power) / power.sum(), f + RATE / size / 2)


def share_under_mean(fade: Samples, depth_db: float) -> float:
    power = np.abs(fade) ** 2
    return float(np.mean(power < power.mean() * 10 ** (-depth_db / 10)))


def two_paths(
    through: Through, options: str, delay: int, count: int, rate: float = RATE
) -> tuple[Samples, Samples]:
    """The gains of the paths at 0 and `delay` samples, from a train of impulses."""
    x = np.zeros((count, 2 * delay), complex)
    x[:, 0] = 1
    y = through(x.ravel(), options, rate=rate).reshape(x.shape)
    if np.count_nonzero(y) != 2 * count:
        raise RuntimeError(f"{count} impulses became {np.count_nonzero(y)}, not two for each")
    return y[:, 0], y[:, delay]


def delay_error(through: Through, samples: float, tones: int) -> float:
    """The largest error of unit tones, spread evenly within ±0.42 of the rate."""
    steps, n = 2j * np.pi * np.linspace(-0.42, 0.42, tones), np.arange(200)[:, None]
    y = through(np.exp(steps * n), f"delays={1000 * samples / RATE}ms")
    return float(np.abs(y - np.exp(steps * (n - samples)))[20:-20].max())


def phase_error_after_a_day(through: Through, drift: str) -> float:
    """In radians, at 2.4 MS/s. The drift, in hertz a second, is text so that it is exact."""
    rate, source = 2_400_000, through.folder / "day.ci8"
    first = 24 * 3600 * rate + rate // 8
    with source.open("wb") as file:
        file.seek(2 * first)  # a hole
        file.write(bytes([64, 0]) * 1500)
    flags = [f"--rate={rate}", "--format=ci8", "--skip=86400.125"]
    y = through.from_file(source, f"doppler=123456.7 drift={drift}", *flags)
    times = [Fraction(first + i, rate) for i in range(1500)]
    turns = [float((Fraction("123456.7") * t + Fraction(drift) * t * t / 2) % 1) for t in times]
    return float(np.abs(np.angle(y * np.exp(-2j * np.pi * np.array(turns)))).max())
