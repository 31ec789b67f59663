"""A sounder's repeating code, as it is received over paths whose truth is known."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from bench.propagation.signals import Reals, Samples


def mseq(degree: int) -> Reals:
    return 1 - 2.0 * signal.max_len_seq(degree)[0]


# The test channel. Delays are in chips.
PATHS = np.array([[0, 2.3, 5.7, 11.2], [0, -6, -12, -18], [0, 12, -20, 35]])
DELAYS, GAINS_DB, SHIFTS_HZ = PATHS
LEVEL_DBFS, CHIP_RATE, CODE = -20, 1_000_000, mseq(10)


def raised_cosine_spectrum(f: NDArray[Any], rolloff: float) -> Reals:
    return 0.5 + 0.5 * np.cos(np.pi * np.clip((np.abs(f) - (1 - rolloff) / 2) / rolloff, 0, 1))


def transmit(
    chips: Reals,
    samples_a_chip: Fraction | int,
    count: int,
    delay_chips: float = 0.0,
    rolloff: float = 0.35,
    clock_ppm: float = 0.0,
) -> Samples:
    """The repeating code at unit power, summed exactly from its harmonics.

    `samples_a_chip` is a Fraction, so that some whole number of periods is one inverse FFT. A chip
    clock that is `clock_ppm` fast takes a chirp z-transform instead.
    """
    period = len(chips) * Fraction(samples_a_chip)
    k = np.arange(-len(chips), len(chips) + 1)
    lines = np.fft.fft(chips)[k % len(chips)] / np.sqrt(np.mean(np.abs(chips) ** 2)) / len(chips)
    lines *= np.sqrt(raised_cosine_spectrum(k / len(chips), rolloff))
    lines *= np.exp(-2j * np.pi * k * delay_chips / len(chips))
    if clock_ppm:
        turns, piece = (1 + 1e-6 * clock_ppm) / float(period), 8 * len(chips)
        starts = np.exp(2j * np.pi * turns * np.outer(np.arange(0, count, piece), k))
        sums: Samples = signal.zoom_fft(lines * starts, [0, -turns * piece], piece, fs=1)
        return np.resize(sums * np.exp(2j * np.pi * k[0] * turns * np.arange(piece)), count)
    spectrum = np.zeros(period.numerator, complex)
    np.add.at(spectrum, k * period.denominator % period.numerator, lines)
    return np.resize(np.fft.ifft(spectrum, norm="forward"), count)


def receive(
    seed: int,
    carrier_hz: float = 432,
    paths: Reals | tuple[Reals, Reals, Reals] = PATHS,
    *,
    rate: int = 2_000_000,
    periods: int = 256,
    snr_db: float = 7,
    chips: Reals = CODE,
    rolloff: float = 0.35,
    clock_ppm: float = 0.0,
) -> tuple[NDArray[np.complex64], float]:
    """The samples, and the chip at which the code starts. The SNR is a 0 dB path's, per chip."""
    rng, samples_a_chip = np.random.default_rng(seed), Fraction(rate, CHIP_RATE)
    count, start = round(periods * len(chips) * samples_a_chip), rng.uniform(0, len(chips))
    x = rng.standard_normal(2 * count, np.float32).view(np.complex64)
    x *= np.sqrt(float(samples_a_chip) / 2) * 10 ** (-snr_db / 20)
    coarse, fine = np.arange(0, count, 1024), np.arange(1024)
    for delay, gain_db, shift_hz in zip(*paths, strict=True):
        step = 2j * np.pi * (carrier_hz + shift_hz) / rate
        gain = 10 ** (gain_db / 20) * np.exp(2j * np.pi * rng.uniform())
        tone = np.outer(gain * np.exp(step * coarse), np.exp(step * fine)).ravel()[:count]
        x += tone * transmit(chips, samples_a_chip, count, start + delay, rolloff, clock_ppm)
    return x * np.float32(10 ** (LEVEL_DBFS / 20)), start / (1 + 1e-6 * clock_ppm)


def moments(values: Reals, weights: Reals) -> tuple[float, float]:
    """The mean and the variance."""
    mean = np.average(values, weights=weights)
    return mean, np.average((values - mean) ** 2, weights=weights)


def coherence_hz(delays: Reals, powers: Reals, level: float) -> float:
    """Where the frequency correlation first falls to `level`."""
    f = np.linspace(0, 0.5, 5001)
    correlation = np.abs(np.exp(2j * np.pi * np.outer(f, delays)) @ powers) / powers.sum()
    fall = np.argmax(correlation <= level) - np.array([0, 1])
    return float(np.interp(level, correlation[fall], f[fall]) * CHIP_RATE)
