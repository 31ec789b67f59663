"""One transmitter, as receivers with their own delays, rates and offsets hear it."""

import numpy as np
from scipy import fft, signal

from bench.propagation.signals import Samples

RATE = 12_000


def white(rng: np.random.Generator, count: int) -> Samples:
    return (rng.standard_normal(count) + 1j * rng.standard_normal(count)) / np.sqrt(2)


def tone(freq_hz: float, count: int, rate: float = RATE) -> Samples:
    return np.exp(2j * np.pi * freq_hz * np.arange(count) / rate)


class Air:
    """Band-limited noise of unit power that repeats every 2 s, and so is known at any instant."""

    def __init__(self, width_hz: int = 6000, centre_hz: float = 0, seed: int = 1) -> None:
        self.rng = np.random.default_rng(seed)
        self.freqs = centre_hz + np.arange(-width_hz, width_hz) / 2
        self.lines = white(self.rng, len(self.freqs)) / np.sqrt(len(self.freqs))

    def heard(
        self,
        delay: float = 0,
        start: float = 0,
        seconds: float = 1,
        rate: float = RATE,
        higher_hz: float = 0,
        snr_db: float = 10,
    ) -> Samples:
        lines = self.lines * np.exp(2j * np.pi * self.freqs * (start - delay))
        count = round(seconds * rate)
        if rate == round(rate):  # the same sum, sooner
            x = fft.ifft(lines, 2 * rate, norm="forward")[:count]
        else:
            x = signal.czt(lines, count, np.exp(1j * np.pi / rate))
        x *= tone(self.freqs[0] + higher_hz, count, rate) * np.exp(7j * self.rng.random())
        return x + 10 ** (-snr_db / 20) * white(self.rng, count)
