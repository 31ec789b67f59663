"""A simulated day of logging, with every kind of break in it."""

import csv
import json
import os
import re
import subprocess
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy as np

from bench.propagation import signals
from bench.propagation.program import Program, Row

RATE = 400
START = datetime(2026, 2, 28, 11, 59, 45, tzinfo=timezone.utc)
BEACONS = {"A": -60, "B": 70}

# The seconds from START that each run has samples for. After a gap of known length come one of
# unknown length within a minute, a long one, a restart within a minute, and one across midnight.
RUNS: list[list[tuple[float, float]]] = [
    [(0, 3000.5), (3001, 9000), (9600, 20_020), (20_030, 25_000), (30_000, 36_025)],
    [(36_040, 43_000)],
    [(43_500, 86_400)],
]
KNOWN_GAPS = 2


@dataclass
class Day:
    rows: list[Row]
    memory_bytes: list[int]  # resident in the last run, from its first minutes on


def _write(path: Path, stretches: list[tuple[float, float]]) -> None:
    rng, captures, stored = np.random.default_rng(0), [], 0
    with path.with_suffix(".sigmf-data").open("wb") as file:
        for number, (first_s, end_s) in enumerate(stretches):
            capture: Row = {"core:sample_start": stored}
            if number <= KNOWN_GAPS:
                capture["core:global_index"] = round(first_s * RATE)
            else:
                capture["iqflow:after_gap"] = True
            time = START + timedelta(seconds=first_s)
            captures.append(capture | {"core:datetime": time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")})
            x = signals.noise(rng, round((end_s - first_s) * RATE), RATE)
            signals.add(x, RATE, 0, np.full(len(x), signals.amplitude(-5)), BEACONS["A"])
            file.write(x.astype(np.complex64).tobytes())
            stored += len(x)
    described = {"core:datatype": "cf32_le", "core:sample_rate": RATE, "core:version": "1.2.0"}
    path.write_text(json.dumps({"global": described, "captures": captures, "annotations": []}))


def _run_watched(command: list[str]) -> list[int]:
    """Its resident memory as each row is printed. The pipe keeps it from running ahead."""
    sizes = []
    environment = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=0"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, pipesize=4096) as run:
        assert run.stdout
        for _ in run.stdout:
            found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{run.pid}/status").read_text())
            sizes += [1024 * int(found[1])] if found else []
    if run.returncode != 0:
        raise RuntimeError(f"iqflow ended with {run.returncode}")
    return sizes


def log_a_day(program: Program, folder: Path) -> Day:
    offsets = ",".join(map(str, BEACONS.values()))
    chain = f"beacon offset={offsets} name={','.join(BEACONS)} width=20 drift=0 false_alarms=1e-6"
    for stretches in RUNS:
        _write(folder / "part.sigmf-meta", stretches)
        command = [program.path, "run", str(folder / "part.sigmf-meta"), chain, "--block=4000"]
        command += ["--device", program.device, "-q", "-o", f"daily:{folder}/logs", "-o", "-"]
        # A second thread's scratch would become resident whenever that first won a task.
        sizes = _run_watched([*command, "--threads=1"])
    days = sorted((folder / "logs").iterdir())
    return Day([row for day in days for row in csv.DictReader(day.read_text().splitlines())], sizes)


def expected_rows() -> list[tuple[str, str, float]]:
    """Each row's time, beacon and valid share. Of a minute that is cut in two, the fuller half."""
    joined = [RUNS[0][: KNOWN_GAPS + 1], *([s] for s in RUNS[0][KNOWN_GAPS + 1 :]), *RUNS[1:]]
    rows = []
    for first in range(-START.second, 86_400, 60):
        seconds = max(
            sum(max(min(end, first + 60) - max(begin, first), 0) for begin, end in segment)
            for segment in joined
        )
        time = (START + timedelta(seconds=first)).strftime("%Y-%m-%dT%H:%M:%S.000000Z")
        rows += [(time, name, seconds / 60) for name in BEACONS]
    return rows
