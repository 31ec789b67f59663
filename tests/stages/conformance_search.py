"""The checks and cases of ambiguity, acquire and correlate."""

from dataclasses import replace

import numpy as np
import reference
import reference_search
from samples import read_events, read_power
from scipy import signal
from trials import (
    LONG,
    RATE,
    Case,
    assert_close,
    assert_events,
    everywhere,
)


def check_ambiguity(trial, **options):
    turn = np.exp(2j * np.pi * options["doppler"] / 2 / RATE * np.arange(trial.case.length))
    trial.signal[1] = 0.7 * trial.signal[1] + 0.3 * np.roll(trial.signal[0], 3) * turn
    expected = reference_search.ambiguity(trial.samples(), RATE, **options)
    assert len(expected) or trial.case.length < 10
    for found in trial.results("npy", read_power, **options):
        assert_close(found.reshape(expected.shape), expected)


def check_acquire(trial, prns=None, degree=None, chips=None, **options):
    """The code is GPS, an m-sequence or random. The first one is also planted in the input."""
    if prns:
        codes = {prn: reference_search.gps_code(prn) for prn in prns}
        code = "gps-ca:" + ",".join(map(str, prns))
    elif degree:
        codes, code = {1: 1 - 2.0 * signal.max_len_seq(degree)[0]}, f"mseq:{degree}"
    else:
        values, code = trial.vector(chips, True)
        codes = {1: values}
    planted, n = next(iter(codes.values())), np.arange(trial.case.length)
    planted = planted[(n * options["chip_rate"] // RATE - 5) % len(planted)]
    shift = options.get("offset", 0) + options["step"]
    trial.signal += 0.2 * planted / np.abs(planted).max() * np.exp(2j * np.pi * shift * n / RATE)
    expected = reference_search.acquire(trial.samples(), RATE, codes, **options)
    assert expected or trial.case.length < 10
    for found in trial.results("jsonl", read_events, code=code, **options):
        assert_events(trial, found, expected, "code", "doppler_hz", "ratio")


def check_correlate(trial, count, threshold, complex_template=True):
    template, path = trial.vector(count, complex_template)
    length = trial.case.length
    trial.signal[:, length // 2 : length // 2 + 2 * count] = 0
    for start in {0, length // 4, length - count} if length >= 4 * count else ():
        trial.signal[-1, start : start + count] += 2 * template
    trial.signal *= 0.4
    expected = reference.correlate(trial.samples(), template, threshold)
    assert expected or length < 4 * count
    for found in trial.results("jsonl", read_events, template=path, threshold=threshold):
        assert_events(trial, found, expected, "score")


SEARCH = {"chip_rate": RATE // 2, "offset": 200_000, "doppler": 4000, "step": 2000, "periods": 3}
SEARCH |= {"threshold": 1}
MAP = {"delays": 9, "doppler": 20_000, "interval": 0.0003}

STAGES = {
    "ambiguity": (
        check_ambiguity,
        [
            *(replace(case, channels=2) for case in everywhere(MAP)),
            Case({**MAP, "earliest": -5, "reference": 1, "window": "boxcar"}, channels=2),
            Case({**MAP, "earliest": -700, "delays": 300}, 3001, channels=2),
            Case({"delays": 300, "doppler": 500, "interval": 0.005}, channels=2),
            Case(
                {"delays": 2100, "earliest": -9, "doppler": 60, "interval": 0.02},
                21_000,
                channels=2,
            ),
            Case({**MAP, "earliest": 2, "doppler": 400_000}, 3001, channels=2),
            Case({"delays": 70, "doppler": 50, "interval": 0.1}, channels=2, **LONG),
            Case(
                {"delays": 4, "doppler": 0.9, "interval": 1.2}, 1_300_000, "ci16", 2, blocks=(None,)
            ),
        ],
    ),
    "acquire": (
        check_acquire,
        [
            *everywhere({"degree": 5, **SEARCH}),
            *(
                Case({"chips": n, **SEARCH}, 30_011)
                for n in (128, 13 * 17, 256, 512, 1024, 2048, 2000, 1023, 2046, 31 * 5, 4096)
            ),
            Case({**SEARCH, "prns": [3, 7, 32], "chip_rate": 249_756}, **LONG),
            Case({**SEARCH, "prns": range(1, 33), "chip_rate": 333_333, "threshold": 1.5}),
            Case({**SEARCH, "degree": 9, "step": 50, "doppler": 10_000}, channels=2, lengthy=True),
            Case({**SEARCH, "degree": 16, "doppler": 0, "step": 1e-3, "periods": 1}, **LONG),
        ],
    ),
    "correlate": (
        check_correlate,
        [
            *everywhere({"count": 31, "threshold": 0.4}),
            *everywhere({"count": 100, "threshold": 0.25}),
            *everywhere({"count": 16, "threshold": 0.6, "complex_template": False}, ["rf32"]),
            Case({"count": 7, "threshold": 0.1}),
            *(
                Case({"count": count, "threshold": 0.1}, lengthy=count > 253)
                for count in (252, 253, 1000)
            ),
            Case({"count": 64, "threshold": 0.3}, **LONG),
        ],
    ),
}
