"""The checks and cases of fft and spectrum."""

import numpy as np
import reference
from samples import read_bins, read_power
from trials import LONG, RATE, Case, assert_close, everywhere


def check_fft(trial, **options):
    expected = reference.fft(trial.samples(), **options)
    for found in trial.results("npy", read_bins, **options):
        assert_close(found, expected)


def check_spectrum(trial, **options):
    trial.signal += 0.05 * np.exp(0.7j * np.arange(trial.case.length))
    expected = reference.spectrum(trial.samples(), RATE, **options)
    for found in trial.results("npy", read_power, **options):
        assert_close(found, expected)


STAGES = {
    "fft": (
        check_fft,
        [
            *everywhere({"size": 256, "overlap": 0.5, "window": "hann", "scale": "amplitude"}),
            *everywhere({"size": 131}, ["rf32", "ci16"]),
            *(Case({"size": n}, 30_011, "ri16", 3) for n in (2, 3, 1000, 8192)),
            *(Case({"size": 2**n}) for n in (1, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13)),
            *(Case({"size": n, "overlap": 0.75}, **LONG) for n in (64, 1000, 4096, 2**17)),
        ],
    ),
    "spectrum": (
        check_spectrum,
        [
            *everywhere({"size": 256, "average": 3}),
            *everywhere({"size": 131, "average": 4, "overlap": 0.3}, ["rf32", "ci16"]),
            *everywhere({"size": 138, "average": 19, "overlap": 0.6}, ["rf32"]),
            *(Case({"size": n}) for n in (2, 3, 64, 512, 1000, 1024, 2048, 4096, 8192, 10_007)),
            *(Case({"size": n, "average": 3}, 9001) for n in (16, 29, 32, 61, 127, 257, 1021)),
            *(Case({"size": n, "average": 2}) for n in (2047, 2049, 13 * 17 * 19)),
            Case({"size": 2018, "average": 7, "hold": "max"}, channels=2, **LONG),
            *(
                Case({"size": size, "average": average, "hold": hold, "overlap": 0.75}, **LONG)
                for size in (256, 1024, 4096, 100)
                for average, hold in [(2, "mean"), (7, "max"), (100, "mean"), ("all", "mean")]
            ),
            *(
                Case({"size": n, "average": 5}, **LONG)
                for n in (162, 441, 1100, 4000, 7776, 12_000, 16_384)
            ),
            *(
                Case({"size": 4096, "average": 17}, 80_001, name, 2)
                for name in ("cf32", "rf32", "cu8")
            ),
            Case({"size": 1000, "average": 3, "overlap": 0.1}, channels=2, format="rf32"),
            Case({"size": 512, "average": "all", "hold": "max"}, channels=2, format="rf32"),
            Case({"size": 2048, "overlap": 0, "scale": "density"}, format="ri16"),
            Case({"size": 2**15, "average": 4}, channels=2, **LONG),
            Case(
                {"size": 13_000 * 16, "average": 5, "overlap": 0.9}, 300_007, "rf32", blocks=(None,)
            ),
            Case({"size": 2**17, "average": 2, "scale": "density"}, **LONG),
            *(
                Case({"window": window}, blocks=(None,))
                for window in ("hamming", "blackman", "blackmanharris", "flattop", "boxcar")
            ),
        ],
    ),
}
