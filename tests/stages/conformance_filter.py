"""The checks and cases of fir, ddc, resample and channelize."""

from fractions import Fraction

import numpy as np
import reference
from samples import read_samples
from trials import (
    LONG,
    PAST_32_BITS,
    RATE,
    Case,
    assert_close,
    check_filter,
    everywhere,
)


def check_fir(trial, **options):
    check_filter(trial, reference.fir, **options)


def check_ddc(trial, offsets, **options):
    def formula(x, taps, decim):
        return reference.ddc(x, RATE, offsets, taps, decim, trial.case.first)

    check_filter(trial, formula, offset=",".join(map(str, offsets)), **options)


def check_any_rate(trial, rate):
    """The formula is the input itself, at the output's times, without its tones in the stopband."""
    case, lower = trial.case, min(rate, RATE)
    passed = lower * np.array([-0.38, -0.11, 0, 0.23, 0.38])
    stopped = np.array([0.52 * lower, -1.1 * lower, 0.49 * RATE]) * (3 * rate < RATE)
    amplitudes = trial.rng.uniform(0.02, 0.1, (case.channels, 8))
    amplitudes[:, 5:] *= stopped != 0
    n = np.arange(case.length)
    trial.signal = reference.tones(np.r_[passed, stopped], amplitudes, case.length, RATE, n)
    is_complex = np.iscomplexobj(trial.samples())
    results = list(trial.results("npy", read_samples, rate=repr(rate), atten=110))
    at = np.arange(results[0].shape[1]) * (RATE / rate)
    assert 0 <= len(at) - np.ceil(case.length * rate / RATE) <= (4 * rate < RATE)
    expected = reference.tones(passed, amplitudes[:, :5], case.length, RATE, at)
    for found in results:
        rounding = 2**-14.5 * (case.format == "ci16")  # The codes are up to one off, in I and Q.
        assert_close(found, expected if is_complex else expected.real, rounding)


def check_resample(trial, ratio=None, **options):
    """`ratio` is the (up, down) that a `rate` must come to."""
    if "rate" in options and not ratio:
        return check_any_rate(trial, **options)
    up, down = ratio or (options.get("up", 1), options.get("down", 1))
    return check_filter(trial, lambda x, taps, _: reference.resample(x, taps, up, down), **options)


def check_channelize(trial, channels, oversample=1, **options):
    picked = range(0, channels, options.get("every", 1))
    offsets = [Fraction((k - channels // 2) * RATE, channels) for k in picked]

    def formula(x, taps, _):
        return reference.ddc(x, RATE, offsets, taps, channels // oversample, trial.case.first)

    check_filter(trial, formula, channels=channels, oversample=oversample, **options)


ANY_RATES = (666_603.061, 1_000_000.000_002, 999_999.999, 2_718_281.828459045, 250_000.5)

STAGES = {
    "fir": (
        check_fir,
        [
            *everywhere({"count": 63}),
            *everywhere({"count": 40, "complex_taps": True, "decim": 3}, ["rf32", "cu8"]),
            *everywhere({"count": 300, "method": "fft"}),
            *everywhere({"count": 7, "complex_taps": True, "decim": 5, "method": "fft"}, ["rf32"]),
            *(Case({"count": n, "method": "direct"}) for n in (63, 1025)),
            *(Case({"count": n, "method": "fft"}, **LONG) for n in (1, 63, 1025, 3585)),
            Case({"count": 99, "decim": 30_000, "method": "fft"}, **LONG),
            *(Case({"count": count}) for count in (1, 2, 8, 9, 257, 1025)),
            *(Case({"count": 129, "decim": d}) for d in (2, 5, 16, 31, 32, 33, 100, 200, 30_000)),
            Case({"count": 70_001, "decim": 50}, **LONG),
            Case({"count": 30_000}, 1500, blocks=(None, 499)),
            Case({"cutoff": "100k", "transition": "20k", "atten": 90, "decim": 4}),
            Case({"decim": 10}, format="rf32"),
            Case({"decim": 48}, format="rf32", channels=2),
            *(Case({"count": n, "method": "fft"}, **LONG) for n in (3840, 3841, 16_385, 16_386)),
            Case({"count": 65_537, "complex_taps": True}, 600_011, blocks=(None, 290_001)),
            Case({"count": 200_001}, 1_300_000, "ci16", blocks=(None, 290_001), lengthy=True),
            *(Case({"count": n}, 4_500_000, blocks=(None,), lengthy=True) for n in (10**6, 2**22)),
            Case({"count": 5000, "method": "fft"}, 70_001, "rf32", 2, blocks=(None, 9973)),
            *(Case({"count": 8 * d + 1, "decim": d, "method": "direct"}) for d in (3, 7, 64, 400)),
        ],
    ),
    "ddc": (
        check_ddc,
        [
            *everywhere({"offsets": [123_456.7, -333_333], "count": 129, "decim": 16}),
            *everywhere(
                {"offsets": [1e5, -77.7], "count": 500, "decim": 3, "method": "fft"}, ["rf32"]
            ),
            Case({"offsets": [-499_999, 0, 500_000]}),
            Case({"offsets": [0.001, -0.001], "decim": 7}, first=PAST_32_BITS, format="ci8"),
            Case({"offsets": [-200_000], "count": 33, "complex_taps": True}),
            Case({"offsets": range(-400_000, 400_000, 21_000), "decim": 12}, 5003),
            Case({"offsets": [-77_777.7], "decim": 250}, **LONG),
            Case(
                {"offsets": range(-450_000, 450_000, 3000), "decim": 100},
                blocks=(None, 4099),
                lengthy=True,
            ),
            Case({"offsets": [1e5, -3e5], "decim": 48}, channels=2, first=PAST_32_BITS),
            Case({"offsets": [31_415.9], "decim": 24_000}, 3_000_017, "ci8", blocks=(None, 70_001)),
            Case({"offsets": [1e5, -77.7], "count": 4500, "decim": 3, "method": "fft"}, **LONG),
            Case({"offsets": [1e5, -77.7], "count": 200_001, "decim": 3}, lengthy=True, **LONG),
            Case({"offsets": [1e5], "count": 129, "decim": 16}, **LONG),
            *(
                Case({"offsets": [-31_415.9], "count": count, "decim": decim}, **LONG)
                for count, decim in [(48, 8), (49, 8), (111, 11), (330, 33), (832, 64)]
            ),
            # Enough work to fill a large GPU, whose threads then take long strips.
            Case(
                {"offsets": range(-450_000, 450_000, 9001), "count": 129, "decim": 16},
                lengthy=True,
                **LONG,
            ),
        ],
    ),
    "resample": (
        check_resample,
        [
            *everywhere({"up": 3, "down": 7, "count": 50}),
            *everywhere({"up": 5, "down": 2, "count": 23, "complex_taps": True}, ["rf32"]),
            Case({"up": 4, "down": 6, "count": 3}),
            Case({"up": 7}, 3001),
            Case({"down": 40}),
            Case({"rate": "44.1k", "ratio": (441, 10_000)}, **LONG),
            Case({"up": 1000, "down": 999}),
            *(Case({"up": up, "down": down}, **LONG) for up, down in [(24, 25), (147, 160)]),
            Case({"up": 3, "down": 4000, "count": 10}, **LONG),
            Case({"up": 65_536, "down": 65_535, "count": 200_000}, 21, lengthy=True),
            Case({"up": 2, "down": 3001, "count": 40_000}, **LONG),
            *(Case({"rate": rate}, 5003, blocks=(None, 997, 7)) for rate in ANY_RATES),
            Case({"rate": ANY_RATES[0]}, 5003, "rf32", channels=3),
            Case({"rate": ANY_RATES[0]}, 5003, "ci16", first=PAST_32_BITS),
            Case({"rate": 48_000.7}, 50_003, "rf32"),
            Case({"rate": 3141.592653589793}, **LONG),
        ],
    ),
    "channelize": (
        check_channelize,
        [
            *everywhere({"channels": 16, "depth": 3}),
            *everywhere({"channels": 6, "oversample": 2, "count": 31}, ["rf32", "cu8"]),
            *(
                Case(
                    {"channels": size, "oversample": over},
                    9001,
                    blocks=(None, 1999),
                    lengthy=size > 256,
                )
                for size in (2, 26, 32, 46, 64, 100, 128, 256, 512, 1024)
                for over in (1, 2)
            ),
            *(
                Case({"channels": n, "depth": 2}, 9001, blocks=(None, 1999))
                for n in (11, 13, 17 * 19, 23, 1000, 1300, 1380)
            ),
            *(
                Case(
                    {"channels": n, "oversample": over, "every": 65}, 70_001, blocks=(None, 19_999)
                )
                for n in (2048, 4096)
                for over in (1, 2)
            ),
            Case({"channels": 7, "depth": 21}, first=PAST_32_BITS),
            Case({"channels": 32, "depth": 21, "oversample": 2}, first=PAST_32_BITS),
            *(Case({"channels": size}, **LONG) for size in (5, 16)),
        ],
    ),
}
