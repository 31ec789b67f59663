"""How fast beacons are logged from a cached recording."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np

from bench.propagation.program import MIDNIGHT, Program, Row, column

DEVIATION = 1000  # of the noise's codes


def _level(rate: int) -> float:
    """For an SNR2500 of 0 dB."""
    return DEVIATION * (2 * 2500 / rate) ** 0.5


def _record(path: Path, offsets: list[int], rate: int, seconds: int) -> None:
    """The carriers repeat each second. The noise is drawn once, and cut anew for each."""
    rng = np.random.default_rng(0)
    spectrum = np.zeros(rate, complex)
    spectrum[offsets] = rate * _level(rate) * np.exp(2j * np.pi * rng.random(len(offsets)))
    carriers = np.fft.ifft(spectrum).view(float).round().astype("<i2")
    noise = (DEVIATION * rng.standard_normal(8 * rate, np.float32)).astype("<i2")
    with path.open("wb") as file:
        for first in 2 * rng.integers(3 * rate, size=seconds):
            (carriers + noise[first : first + 2 * rate]).tofile(file)


def speed(program: Program, beacons: int, rate: int, seconds: int) -> Row:
    offsets = np.linspace(-0.44 * rate, 0.44 * rate, beacons).astype(int)
    with tempfile.TemporaryDirectory() as name:
        band, report = Path(name) / "band.cs16", Path(name) / "report.json"
        _record(band, list(offsets + 17), rate, seconds)
        chain = f"beacon offset={','.join(map(str, offsets))}"
        flags = ["--rate", rate, "--utc", MIDNIGHT, "--report", report, "--overwrite"]
        runs = []
        for _ in range(4):  # The first may have to measure the ceilings.
            start = time.monotonic()
            rows = program.run(band, chain, *flags, "-o", f"daily:{name}/{start}", "-o", "-")
            runs.append((time.monotonic() - start, json.loads(report.read_text())))
    whole_s, records = sorted(runs[1:], key=lambda run: run[0])[1]
    return {
        "rows": len(rows),
        "worst_error_db": np.abs(
            column(rows, "c_dbfs") - 20 * np.log10(_level(rate) / 2**15)
        ).max(),
        "times_real_time": records["run"]["realtime_factor"],
        "with_start_up": seconds / whole_s,
        "stage_times_real_time": 1000 * seconds / records["stages"][-1]["time_ms"]["total"],
        "bottleneck": records["run"]["bottleneck"],
        "device_bytes": records["run"]["device_bytes"],
    }
