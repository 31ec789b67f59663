"""The checks and cases of agc and squelch."""

from dataclasses import replace

import numpy as np
import reference_audio
from samples import read_samples
from trials import LONG, PAST_32_BITS, Case, assert_close, everywhere


def check_agc(trial, **options):
    seconds = np.arange(trial.case.length) / trial.case.rate
    channels = 1 + np.arange(trial.case.channels)[:, None]
    trial.signal *= 10 ** (-1.5 * (np.sin(9 * seconds / channels) > 0.3)) / channels
    expected = reference_audio.agc(trial.samples(), trial.case.rate, trial.case.first, **options)
    for found in trial.results("npy", read_samples, **options):
        assert_close(found, expected)


def check_squelch(trial, **options):
    """Noise with a tone, and later with a constant envelope that does not repeat."""
    n = np.arange(trial.case.length)
    seconds = n / trial.case.rate
    wander = np.exp(1j * np.cumsum(trial.rng.normal(size=len(n))))
    trial.signal = 0.1 * trial.signal + 0.5 * np.exp(0.3j * n) * (seconds % 2 < 0.155)
    trial.signal += 0.5 * wander * (abs(seconds % 2 - 1) < 0.1234)
    x = trial.samples()
    expected = reference_audio.squelch(x, trial.case.rate, trial.case.first, **options)
    if seconds[-1] > 0.7:
        assert 0.1 < np.mean(expected != 0) < 0.9
    for found in trial.results("npy", read_samples, **options):
        assert_close(found, expected)


def at_audio_rate(*cases):
    return [replace(case, rate=16_000) for case in cases]


STAGES = {
    "agc": (
        check_agc,
        [
            *at_audio_rate(
                *everywhere({"hang": 0.05, "decay": 400}),
                Case(length=50_021, blocks=(None, 4099)),
                Case({"level": -20, "gain": 10}, format="rf32", channels=2),
                Case({"link": "none"}, format="rf32", channels=2),
                Case({"link": "pairs", "hang": 0}, channels=4),
            ),
            Case(**LONG),
        ],
    ),
    "squelch": (
        check_squelch,
        [
            *at_audio_rate(
                *everywhere({}),
                Case(format="rf32", channels=2),
                Case({"level": -20}, first=PAST_32_BITS),
                Case({"hang": 0.1, "threshold": 0.7}),
            ),
            Case(length=15_001, rate=11_025),
            Case(**LONG),
        ],
    ),
}
